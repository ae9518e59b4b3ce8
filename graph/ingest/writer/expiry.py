"""Remove what a stream brought long ago. It leaves no tombstone, so a load can bring it back.

A sweep walks Neo4j's internal ids, since an index on the times would slow every write.
"""

from collections.abc import Iterator

import polars as pl

from graph.core.db import Database
from graph.core.schema import ENDS, SOCIAL_EDGES, millis
from graph.ingest.writer.deletes import drop_orphans
from graph.ingest.writer.transaction import Transaction, transact

# Internal ids in one transaction.
STEP = 20_000
_SOCIAL = "|".join(SOCIAL_EDGES)
_CONTENT = "|".join(name for name in SOCIAL_EDGES if ENDS[name][0] == "Tweet")
_NODES = "MATCH (n) WHERE id(n) IN range($first, $last) AND n.streamed WITH n SKIP 0"
_GONE = pl.Schema({"kind": pl.String, "src": pl.String, "dst": pl.String})


def sweep(db: Database, before: int) -> Iterator[int]:
    """Expire events from before `before`. Yields how many went, after each transaction."""
    edges, nodes = (
        db.read(f"MATCH {pattern} RETURN coalesce(max(id(n)), -1) AS last")[0]["last"]
        for pattern in ("()-[n]->()", "(n)")
    )
    for work, last in ((_edges, edges), (_contents, nodes), (_tweets, nodes), (_users, nodes)):
        for first in range(0, last + 1, STEP):
            yield transact(db, work, {"first": first, "last": first + STEP - 1, "before": before})


def _edges(tx: Transaction, span: dict[str, int]) -> int:
    """An edge goes once its latest record is old."""
    query = f"""
        MATCH (a)-[r]->(b) WHERE id(r) IN range($first, $last) AND r.streamed
            AND coalesce({millis("r.at")}, 0) < $before
            AND all(at IN coalesce(r.record_times, []) WHERE at < $before)
        WITH r, [type(r), a.id, b.id] AS row DELETE r RETURN collect(row)
    """
    rows = tx.one(query, **span)[0]
    _log_gone(tx, rows)
    return len(rows)


def _contents(tx: Transaction, span: dict[str, int]) -> int:
    """An old post becomes a stub, for the sake of later engagements with it."""
    query = f"""
        {_NODES} WITH n WHERE n:Tweet AND {millis("n.observed_at")} < $before
        RETURN collect(id(n)), collect(n.id)
    """
    nodes, keys = tx.one(query, **span)
    if not nodes:
        return 0
    query = f"""
        UNWIND $nodes AS x MATCH (n) WHERE id(n) = x SET n = {{id: n.id, streamed: true}}
        WITH n MATCH (n)-[r:{_CONTENT}]->(b)
        WITH r, [type(r), n.id, coalesce(b.id, b.tag, b.url)] AS row,
            CASE WHEN b:Hashtag|Link THEN id(b) END AS entity
        DELETE r RETURN collect(row), collect(DISTINCT entity)
    """
    rows, entities = tx.one(query, nodes=nodes)
    tx.log_nodes("Tweet", keys)
    _log_gone(tx, rows)
    drop_orphans(tx, entities)
    return len(keys)


def _tweets(tx: Transaction, span: dict[str, int]) -> int:
    edges = "|".join(name for name in SOCIAL_EDGES if name != "POSTED")
    return _drop_unused(tx, span, "Tweet", edges)


def _users(tx: Transaction, span: dict[str, int]) -> int:
    return _drop_unused(tx, span, "User", _SOCIAL)


def _drop_unused(tx: Transaction, span: dict[str, int], label: str, edges: str) -> int:
    """Delete stubs and old profiles that have none of `edges`. They count as no event."""
    query = f"""
        {_NODES} WITH n WHERE n:{label} AND coalesce({millis("n.observed_at")}, 0) < $before
            AND NOT EXISTS {{ (n)-[:{edges}]-() }}
        WITH n, n.id AS key, [(n)-[:HAD_HANDLE]->(handle) | id(handle)] AS handles
        DETACH DELETE n RETURN collect(key), collect(handles)
    """
    keys, handles = tx.one(query, **span)
    tx.log_nodes(label, keys)
    drop_orphans(tx, list({handle for group in handles for handle in group}))
    return 0


def _log_gone(tx: Transaction, rows: list[list[str]]) -> None:
    for (edge_type,), edges in pl.DataFrame(rows, _GONE, orient="row").group_by("kind"):
        tx.log_edges(edge_type, edges, gone=True)
