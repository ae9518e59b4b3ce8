"""Look up ids in the graph."""

from typing import Literal

from graph.core.db import Database

IDS_PER_QUERY = 50_000


def existing_ids(db: Database, label: Literal["User", "Tweet"], ids: list[str]) -> list[str]:
    """Those of `ids` that have a node with this label."""
    return collect(db, f"UNWIND $keys AS id MATCH (n:{label} {{id: id}}) RETURN collect(id)", ids)


def collected_tweet_ids(db: Database, ids: list[str]) -> list[str]:
    """Those of `ids` that are collected tweets, rather than stubs or context."""
    query = "UNWIND $keys AS id MATCH (t:Tweet {id: id}) WHERE t.collected RETURN collect(id)"
    return collect(db, query, ids)


def last_id(db: Database, of: str) -> int:
    """The greatest internal id of the "nodes" or "edges"; -1 if there are none."""
    pattern = "(x)" if of == "nodes" else "()-[x]->()"
    return int(db.read(f"MATCH {pattern} RETURN coalesce(max(id(x)), -1) AS id")[0]["id"])


def collect(db: Database, query: str, keys: list[str]) -> list[str]:
    """Run a query that returns one list on each chunk of `$keys`, and join the lists."""
    values: list[str] = []
    for first in range(0, len(keys), IDS_PER_QUERY):
        (row,) = db.read(query, keys=keys[first : first + IDS_PER_QUERY])
        values += next(iter(row.values()))
    return values
