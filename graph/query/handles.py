"""Turn the names that people give users, an id or a handle with or without its @, into ids."""

import re
from collections.abc import Iterable

lazy import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.core.schema import UNDATED, millis

# Without its @, a number or a DID is only ever an id.
_HANDLE = re.compile(r"@.*|(?!\d+$)[\w.-]+", re.DOTALL)


def ids_of_handles(
    users: pl.DataFrame, names: Iterable[str], *, missing_ok: bool = False
) -> dict[str, str]:
    """The id for each of `names` that is a handle. `users` has `key`, `handle` and `observed_at`.

    A user's id stands for itself, and a handle that several have held goes to the one seen last.
    An unknown name with an @ raises NotFound, or is left out if `missing_ok`; without one it may
    be a new user's id.
    """
    handles = _handles(names)
    if not handles:
        return {}
    keys = [*handles, *(name.removeprefix("@") for name in handles)]
    candidates = (
        users.select("key", "handle", "observed_at")
        .filter(pl.col("handle").is_in(list(handles.values())) | pl.col("key").is_in(keys))
        .sort("observed_at", "key", descending=[False, True])
    )
    return _resolve(handles, candidates.select("handle", "key").rows(), missing_ok)


def stored_ids_of_handles(
    db: Database, names: Iterable[str], *, missing_ok: bool = False
) -> dict[str, str]:
    """`ids_of_handles` for the users that Neo4j has just now. It does not import Polars."""
    query = f"""
        UNWIND $names AS name
        CALL (name) {{
            MATCH (u:User) WHERE u.id IN name[..2] RETURN u
            UNION MATCH (u:User {{handle: name[2]}}) RETURN u
        }}
        RETURN toStringOrNull(u.handle) AS handle, toString(u.id) AS key
        ORDER BY coalesce({millis("u.observed_at")}, {UNDATED}), key DESC
    """
    handles = _handles(names)
    forms = [[name, name.removeprefix("@"), handle] for name, handle in handles.items()]
    rows = db.read(query, names=forms) if forms else []
    return _resolve(handles, [(row["handle"], row["key"]) for row in rows], missing_ok)


def id_of(source: Database | pl.DataFrame, name: str) -> str:
    """The id of one named user, by Neo4j or by a snapshot's table of users."""
    if isinstance(source, Database):
        return stored_ids_of_handles(source, [name]).get(name, name)
    return ids_of_handles(source, [name]).get(name, name)


def _handles(names: Iterable[str]) -> dict[str, str]:
    """Map those of `names` that could be handles to the form in which the graph stores one."""
    return {name: name.removeprefix("@").casefold() for name in names if _HANDLE.fullmatch(name)}


def _resolve(
    handles: dict[str, str], candidates: list[tuple[str, str]], missing_ok: bool
) -> dict[str, str]:
    """Map names to ids. `candidates` are users' handles and ids, the one seen last at the end."""
    known_ids, holders = {user_id for _, user_id in candidates}, dict(candidates)
    ids = {}
    for name, handle in handles.items():
        bare = name.removeprefix("@")
        if name in known_ids:
            ids[name] = name
        elif handle in holders:
            ids[name] = holders[handle]
        elif bare in known_ids and not bare.isdigit():  # The source gave handles as ids.
            ids[name] = bare
        elif name.startswith("@") and not missing_ok:
            raise NotFound(
                f"No user has the handle {name[:60]!r}; check the spelling, or load their profile."
            )
    return ids
