"""Slices that users have named, as `SavedSlice` nodes that hold their filters as JSON."""

import json
from typing import Any

from graph.core.db import Database
from graph.core.errors import NotFound, NotReady

type Filters = dict[str, Any]


def listed(db: Database) -> dict[str, Filters]:
    """The filters of each saved slice, in order of name."""
    rows = db.values("MATCH (s:SavedSlice) RETURN s.name, s.filters ORDER BY s.name")
    return {name: json.loads(filters) for name, filters in rows}


def find(db: Database, name: str) -> Filters:
    saved = listed(db)
    if name not in saved:
        cure = f"there are {', '.join(saved)[:300]}" if saved else "none has been saved yet"
        raise NotFound(f"There is no saved slice {name[:80]!r}; {cure}.")
    return saved[name]


def save(db: Database, name: str, filters: Filters, *, replace: bool = False) -> None:
    """Store a slice. Another of that name is kept, and an error raised, unless `replace`."""
    query = """
        MERGE (s:SavedSlice {name: $name})
        SET s.filters = CASE WHEN $replace THEN $filters ELSE coalesce(s.filters, $filters) END
        RETURN s.filters AS filters
    """
    [stored] = db.write(query, name=name, filters=json.dumps(filters), replace=replace)
    if json.loads(stored["filters"]) != filters:
        raise NotReady(f"Another slice is saved as {name!r}; choose a new name, or replace it.")


def delete(db: Database, name: str) -> Filters:
    filters = find(db, name)
    db.write("MATCH (s:SavedSlice {name: $name}) DELETE s", name=name)
    return filters
