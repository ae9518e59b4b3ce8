"""Read and rewrite the texts on nodes outside the social graph, which may quote a deleted id."""

from typing import Any

from graph.core.db import Database
from graph.core.schema import KEYS

# The writer deletes from the social graph, and the other labels hold no text.
_SKIPPED = {*KEYS, "Change", "Counter", "Migration", "Tombstone", "Notice", "Restoring"}


def read(db: Database) -> dict[str, dict[str, Any]]:
    """Each node's strings and lists of strings, except its `id`, by element id and property."""
    texts: dict[str, dict[str, Any]] = {}
    for label in {row["label"] for row in db.read("CALL db.labels()")} - _SKIPPED:
        query = """
            MATCH (n:`LABEL`) WHERE NOT n:User|Tweet
            RETURN elementId(n) AS node, [key IN keys(n)
                WHERE key <> 'id' AND (n[key] IS :: STRING | LIST<STRING>)
                | [key, n[key]]] AS texts
        """.replace("LABEL", label.replace("`", "``"))
        texts |= {row["node"]: dict(row["texts"]) for row in db.read(query)}
    return texts


def replace(db: Database, node: str, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Set a node's properties to `new`, except those that no longer have their `old` value."""
    query = """
        MATCH (n) WHERE elementId(n) = $node
        UNWIND $keys AS key WITH n, key WHERE n[key] = $old[key] SET n[key] = $new[key]
    """
    keys = [key for key in old if old[key] != new[key]]
    db.write(query, node=node, keys=keys, old=old, new=new)
