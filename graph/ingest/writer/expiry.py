"""Expire old events that only a stream brought, without tombstones.

A sweep walks Neo4j's internal ids, since an index on the times would slow every write.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from graph.core.db import Database
from graph.core.lookups import by_ids, last_id
from graph.core.schema import COUNTED_EDGES, ENDS, SOCIAL_EDGES, STAND_IN, millis
from graph.ingest.writer.deletes import drop_orphans, drop_wordings
from graph.ingest.writer.transaction import GONE_ROW, Transaction, transact

# Internal ids in one transaction.
STEP = 20_000
_CONTENT = "|".join(name for name in SOCIAL_EDGES if ENDS[name][0] == "Tweet")
_NODES = f"{by_ids('(n)', 'n')} AND n.streamed WITH n SKIP 0"


def sweep(db: Database, before: int) -> Iterator[int]:
    """Expire events before this time in epoch ms. Yields how many went in each transaction."""
    edges, nodes = last_id(db, "edges"), last_id(db, "nodes")
    passes: list[tuple] = [
        (_expire_edges, edges),
        (_expire_contents, nodes),
        (_drop_unused, nodes, "Tweet", [name for name in SOCIAL_EDGES if name != "POSTED"]),
        (_drop_unused, nodes, "User", COUNTED_EDGES),
    ]
    for work, last, *arguments in passes:
        for first in range(0, last + 1, STEP):
            span = {"first": first, "last": first + STEP - 1, "before": before}
            yield transact(db, work, span, *arguments)


def _expire_edges(tx: Transaction, span: dict[str, int]) -> int:
    """Delete the edges whose latest record is old, and return their number."""
    query = f"""
        {by_ids("()-[r]->()", "r")} AND r.streamed
            AND coalesce({millis("r.at")}, 0) < $before
            AND all(at IN coalesce(r.record_times, []) WHERE at < $before)
        WITH r, {GONE_ROW} AS row DELETE r RETURN collect(row)
    """
    rows = tx.single(query, **span)[0]
    tx.log_gone(rows)
    return len(rows)


def _expire_contents(tx: Transaction, span: dict[str, int]) -> int:
    """Turn old posts into stubs, which later engagements may need. Return their number."""
    query = f"""
        {_NODES} WITH n WHERE n:Tweet AND ({millis("n.observed_at")} < $before
            OR n.id STARTS WITH '{STAND_IN}' AND NOT EXISTS {{ (n)<-[:RETWEETED]-() }})
        RETURN collect(id(n)), collect(n.id)
    """
    nodes, keys = tx.single(query, **span)
    if not nodes:
        return 0
    query = f"""
        UNWIND $nodes AS x MATCH (n) WHERE id(n) = x SET n = {{id: n.id, streamed: true}}
        WITH n MATCH (n)-[r:{_CONTENT}]->(b)
        WITH r, {GONE_ROW} AS row, CASE WHEN b:Hashtag|Link THEN id(b) END AS entity
        DELETE r RETURN collect(row), collect(DISTINCT entity)
    """
    rows, entities = tx.single(query, nodes=nodes)
    tx.log_nodes("Tweet", keys)
    tx.log_gone(rows)
    drop_orphans(tx, entities)
    return len(keys)


def _drop_unused(tx: Transaction, span: dict[str, int], label: str, edges: Iterable[str]) -> int:
    """Delete stubs and old profiles without such `edges`. Returns 0, as they are no events."""
    query = f"""
        {_NODES} WITH n WHERE n:{label} AND coalesce({millis("n.observed_at")}, 0) < $before
            AND NOT EXISTS {{ (n)-[:{"|".join(edges)}]-() }}
        WITH n, n.id AS key, [(n)-[:HAD_HANDLE]->(handle) | id(handle)] AS handles,
            [(n)-[r:POSTED]-() | {GONE_ROW}] AS posted
        DETACH DELETE n RETURN collect(key), collect(handles), collect(posted)
    """
    keys, handles, posted = tx.single(query, **span)
    tx.log_gone(chain.from_iterable(posted))
    tx.log_nodes(label, keys)
    drop_wordings(tx, *((keys, []) if label == "User" else ([], keys)))
    drop_orphans(tx, list({handle for group in handles for handle in group}))
    return 0
