"""Runs a query under the same rules as `run`, but hands on any number of rows, in chunks."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from neo4j import Record, Result

from graph.core.db import Database
from graph.core.errors import Problem, TooLarge
from graph.query.guard.failures import explained
from graph.query.guard.limits import Limits
from graph.query.guard.rules import check
from graph.query.guard.run import planned
from graph.query.guard.wire import Overflow, Wire

CHUNK_ROWS = 20_000
CHUNK_BYTES = 4_000_000


@contextmanager
def stream_query(
    db: Database, cypher: str, parameters: Mapping[str, Any], limits: Limits
) -> Iterator[tuple[list[str], Iterator[list[Record]]]]:
    """A read-only query's columns and chunks of rows. `limits.bytes` bounds each single row.

    Its transaction stays open for the block, so Neo4j reuses none of the internal ids in the rows.
    """
    query = check(cypher, parameters, limits)
    if query.explain:
        raise Problem("A plan cannot be exported; run EXPLAIN with `flockgraph query`.")
    with planned(db, query) as (tx, wire, statement, _), explained(limits):
        result = tx.run(statement, query.parameters)
        yield list(result.keys()), _chunks(result, wire, limits)


def _chunks(result: Result, wire: Wire, limits: Limits) -> Iterator[list[Record]]:
    # The driver would keep every node and relationship of the result, for `result.graph()`.
    kept = result._hydration_scope.get_graph()
    chunk, size = [], 0.0
    wire.allowance = limits.bytes
    try:
        for record in result:
            chunk.append(record)
            size, wire.allowance = size + limits.bytes - wire.allowance, limits.bytes
            if len(chunk) == CHUNK_ROWS or size > CHUNK_BYTES:
                yield chunk
                chunk, size = [], 0
                kept._nodes.clear()
                kept._relationships.clear()
    except Overflow:
        raise TooLarge(
            f"One row alone is over {limits.bytes:,} bytes; return rows rather than one "
            "collected list, or raise FLOCKGRAPH_QUERY_BYTES."
        ) from None
    if chunk:
        yield chunk
