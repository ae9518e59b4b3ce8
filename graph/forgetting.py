"""What `forget` asks of the graph, beyond the writer's deletes."""

from collections.abc import Iterable
from typing import Any

from graph.db import Database
from graph.errors import NotFound, Problem
from graph.schema import KEYS
from graph.writer.transaction import TOMBSTONES, tombstone

ROWS = 50_000
# The writer sees to the social graph, and the others hold no text.
_NOT_NOTES = {*KEYS, "Change", "Counter", "Migration", "Tombstone"}


def user_ids(db: Database, names: list[str]) -> list[str]:
    """The ids of users named by id or as `@handle`. An id need not be in the graph."""
    query = """
        UNWIND $names AS name WITH name WHERE NOT EXISTS { (:User {id: name[0]}) }
        MATCH (u:User {handle: name[1]}) RETURN name[0] AS name, collect(DISTINCT u.id) AS ids
    """
    pairs = [(name, name.removeprefix("@").casefold()) for name in names]
    holders = {row["name"]: row["ids"] for row in db.read(query, names=pairs)}
    for name, ids in holders.items():
        if len(ids) > 1 or not name.startswith("@"):
            raise Problem(f"{name!r} is the handle of user {' and '.join(ids)}; give the id.")
    handles = [name for name in names if name.startswith("@") and name not in holders]
    if unknown := set(handles) - set(stored(db, "User", handles)):
        raise NotFound(f"No user has the handle {min(unknown)[:60]}; give the user's id.")
    return [holders.get(name, [name])[0] for name in names]


def stored(db: Database, label: str, ids: list[str]) -> list[str]:
    query = f"UNWIND $keys AS id MATCH (n:{label} {{id: id}}) RETURN collect(id)"
    return _collected(db, query, ids)


def posts_of(db: Database, users: list[str]) -> list[str]:
    """Also those that only their Bluesky address shows to be theirs."""
    query = """
        UNWIND $keys AS id
        CALL (id) {
            MATCH (:User {id: id})-[:POSTED]->(t) RETURN t
            UNION MATCH (t:Tweet) WHERE t.id STARTS WITH 'at://' + id + '/' RETURN t
        }
        RETURN collect(t.id)
    """
    return _collected(db, query, users)


def handles_of(db: Database, users: list[str]) -> set[str]:
    query = "UNWIND $keys AS id MATCH (u:User {id: id}) RETURN collect(u.handle)"
    return set(_collected(db, query, users))


def deleted(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids` that have a tombstone of this kind."""
    by_hash = {tombstone(kind, key): key for key in ids}
    return {by_hash[found] for found in _collected(db, TOMBSTONES, sorted(by_hash))}


def notes(db: Database) -> dict[str, dict[str, Any]]:
    """The texts and lists of texts, but for its key, on each node outside the social graph."""
    found: dict[str, dict[str, Any]] = {}
    for label in {row["label"] for row in db.read("CALL db.labels()")} - _NOT_NOTES:
        query = """
            MATCH (n:`LABEL`) WHERE NOT n:User|Tweet
            RETURN elementId(n) AS node, [key IN keys(n)
                WHERE key <> 'id' AND (n[key] IS :: STRING | LIST<STRING>)
                | [key, n[key]]] AS texts
        """.replace("LABEL", label.replace("`", "``"))
        found |= {row["node"]: dict(row["texts"]) for row in db.read(query)}
    return found


def amend(db: Database, node: str, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Change those of a node's `notes` that differ, unless their owner has changed them since."""
    query = """
        MATCH (n) WHERE elementId(n) = $node
        UNWIND $keys AS key WITH n, key WHERE n[key] = $old[key] SET n[key] = $new[key]
    """
    keys = [key for key in old if old[key] != new[key]]
    db.write(query, node=node, keys=keys, old=old, new=new)


def _collected(db: Database, query: str, keys: list[str]) -> list[str]:
    found: list[str] = []
    for first in range(0, len(keys), ROWS):
        (row,) = db.read(query, keys=keys[first : first + ROWS])
        found += next(iter(row.values()))
    return found
