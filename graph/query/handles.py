"""Turn the names that people give users, an id or a handle with or without its @, into ids."""

import re
from collections.abc import Iterable

import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.core.schema import millis

# Without its @, a number or a DID is only ever an id.
_HANDLE = re.compile(r"@.*|(?!\d+$)[\w.-]+", re.DOTALL)
_COLUMNS = {"key": pl.String, "handle": pl.String, "observed_at": pl.Int64}


def ids_of_handles(
    users: pl.DataFrame, names: Iterable[str], *, missing_ok: bool = False
) -> dict[str, str]:
    """The id for each of `names` that is a handle. `users` has `key`, `handle` and `observed_at`.

    A user's id stands for itself, and a handle that several have held goes to the one seen last.
    An unknown name with an @ raises NotFound, or is left out if `missing_ok`; without one it may
    be a new user's id.
    """
    folded = _folded(names)
    if not folded:
        return {}
    bare = {name: name.removeprefix("@") for name in folded}
    named = (
        users.select(*_COLUMNS)
        .filter(
            pl.col("handle").is_in(list(folded.values()))
            | pl.col("key").is_in([*bare, *bare.values()])
        )
        .sort("observed_at", "key", descending=[False, True])
    )
    keys, holders = set(named["key"]), dict(named.select("handle", "key").iter_rows())
    ids = {}
    for name in folded:
        if name in keys:
            ids[name] = name
        elif folded[name] in holders:
            ids[name] = holders[folded[name]]
        elif bare[name] in keys and not bare[name].isdigit():  # The source gave handles as ids.
            ids[name] = bare[name]
        elif name.startswith("@") and not missing_ok:
            raise NotFound(
                f"No user has the handle {name[:60]!r}; check the spelling, or load their profile."
            )
    return ids


def stored_ids_of_handles(
    db: Database, names: Iterable[str], *, missing_ok: bool = False
) -> dict[str, str]:
    """`ids_of_handles` for the users that Neo4j has just now."""
    query = f"""
        UNWIND $names AS name
        CALL (name) {{
            MATCH (u:User) WHERE u.id IN name[..2] RETURN u
            UNION MATCH (u:User {{handle: name[2]}}) RETURN u
        }}
        RETURN toString(u.id) AS key, toStringOrNull(u.handle) AS handle,
            {millis("u.observed_at")} AS observed_at
    """
    folded = _folded(names)
    forms = [[name, name.removeprefix("@"), handle] for name, handle in folded.items()]
    rows = db.read(query, names=forms) if forms else []
    return ids_of_handles(pl.DataFrame(rows, _COLUMNS), folded, missing_ok=missing_ok)


def id_of(source: Database | pl.DataFrame, name: str) -> str:
    """The id of one named user, by Neo4j or by a snapshot's table of users."""
    if isinstance(source, Database):
        return stored_ids_of_handles(source, [name]).get(name, name)
    return ids_of_handles(source, [name]).get(name, name)


def _folded(names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that could be handles, each as the graph keeps a handle."""
    return {name: name.removeprefix("@").casefold() for name in names if _HANDLE.fullmatch(name)}
