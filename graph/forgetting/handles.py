"""Who has held which handle. A handle is case-folded, and may have passed between users."""

from collections.abc import Iterable

from graph.core.db import Database
from graph.ingest.writer.users import HOLDERS
from graph.state import changelog

# Cypher for the list of the handles that the user `u` has held.
OF_USER = "[u.handle] + [(u)-[:HAD_HANDLE]->(h) | h.handle]"
_EDGES_PER_DELETE = 50_000


def handles_of(db: Database, users: list[str]) -> set[str]:
    """Every handle that any of these users has held."""
    query = f"""
        UNWIND $users AS id MATCH (u:User {{id: id}})
        UNWIND {OF_USER} AS handle RETURN collect(handle)
    """
    return set(db.value(query, users=users))


def holders(db: Database, handles: Iterable[str]) -> dict[str, list[str]]:
    """The ids of the users who have held each handle. One that nobody has held is left out."""
    rows = db.read(f"{HOLDERS} RETURN handle, collect(u.id) AS users", handles=list(handles))
    return {row["handle"]: row["users"] for row in rows}


def exclusive_handles(db: Database, users: list[str]) -> set[str]:
    """The handles that these users have held, and nobody else."""
    user_ids, by_handle = set(users), holders(db, handles_of(db, users))
    return {handle for handle, ids in by_handle.items() if user_ids.issuperset(ids)}


def drop(db: Database, handles: set[str]) -> None:
    """Take these handles out of other people's tweets. A holder's go when the holder does."""
    nodes = "UNWIND $handles AS handle MATCH (h:Handle {handle: handle})"
    delete_edges = (
        f"{nodes} MATCH (h)<-[r:NAMES]-() WITH r LIMIT {_EDGES_PER_DELETE} DELETE r RETURN count(*)"
    )
    while changelog.locked(db, delete_edges, handles=list(handles)) == [_EDGES_PER_DELETE]:
        pass
    delete_nodes = f"{nodes} WHERE NOT EXISTS {{ (h)--() }} DELETE h RETURN count(*)"
    changelog.locked(db, delete_nodes, handles=list(handles))
