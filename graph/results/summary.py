"""The latest summary of each slice, in the store. Reading one needs no library that makes it."""

import hashlib
import json
from typing import Any

from graph.snapshot.slice import Filters
lazy from graph.state.store import Store

TASK = "analyze-summary"
_WHOLE, _SLICES = "summary.json", "summaries"


def save(store: Store, version: list[Any], summary: Any) -> None:
    """Store a summary with the `version` of the graph that it describes."""
    content = json.dumps({"version": version, "summary": summary})
    store.write(_file(summary["slice"]), content.encode())


def load(store: Store, filters: Filters) -> tuple[list[Any], Any]:
    """The version of the graph that a slice's last summary describes, and that; or [], None."""
    stored = json.loads(store.read(_file(filters)) or "{}")
    summary = stored.get("summary")
    return stored.get("version", []), {"slice": filters} | summary if summary else None


def clear(store: Store) -> None:
    store.remove(_WHOLE)
    store.remove_folder(_SLICES)


def _file(filters: Filters) -> str:
    digest = hashlib.sha256(json.dumps(filters, sort_keys=True).encode()).hexdigest()
    return f"{_SLICES}/{digest}.json" if filters else _WHOLE
