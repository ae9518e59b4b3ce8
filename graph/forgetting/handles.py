"""Who has held which handle. A handle is case-folded, and may have passed between users."""

from collections.abc import Iterable

from graph.core.db import Database
from graph.state import changelog

# Cypher for the list of the handles that the user `u` has held.
OF_USER = "[u.handle] + [(u)-[:HAD_HANDLE]->(h) | h.handle]"
ROWS = 50_000


def held_by(db: Database, users: list[str]) -> set[str]:
    query = f"""
        UNWIND $users AS id MATCH (u:User {{id: id}})
        UNWIND {OF_USER} AS handle RETURN collect(handle) AS handles
    """
    return set(db.read(query, users=users)[0]["handles"])


def holders(db: Database, handles: Iterable[str]) -> dict[str, list[str]]:
    """The ids of the users who have held each handle. One that nobody has held is left out."""
    query = """
        UNWIND $handles AS handle
        CALL (handle) {
            MATCH (u:User {handle: handle}) RETURN u
            UNION MATCH (u)-[:HAD_HANDLE]->(:Handle {handle: handle}) RETURN u
        }
        RETURN handle, collect(u.id) AS users
    """
    return {row["handle"]: row["users"] for row in db.read(query, handles=list(handles))}


def held_only_by(db: Database, users: list[str]) -> set[str]:
    ours = set(users)
    return {h for h, ids in holders(db, held_by(db, users)).items() if ours.issuperset(ids)}


def drop(db: Database, handles: set[str]) -> None:
    """Delete these `Handle` nodes, also where other people's tweets name them."""
    nodes = "UNWIND $handles AS handle MATCH (h:Handle {handle: handle})"
    thin = f"{nodes} MATCH (h)<-[r:NAMES]-() WITH r LIMIT {ROWS} DELETE r RETURN count(*)"
    while changelog.locked(db, thin, handles=list(handles)) == [ROWS]:
        pass
    changelog.locked(db, f"{nodes} DETACH DELETE h RETURN count(*)", handles=list(handles))
