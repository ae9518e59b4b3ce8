"""Read the graph as it stands at one moment."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

from neo4j import ManagedTransaction, Transaction

from graph.core.db import Database
from graph.core.locks import begin_with_locks
from graph.core.lookups import by_ids, last_id
from graph.dump.parts import CONSTRUCTORS, LOCAL_LABELS, Group
from graph.state import changelog

# How many internal ids a part spans. A restore writes a part in one transaction.
NODE_STEP, EDGE_STEP = 10_000, 25_000
THREADS = 2

_TIMES = [kind for kind in CONSTRUCTORS if kind != "POINT"]
_PLAIN = " | ".join(f"{kind} | LIST<{kind}>" for kind in ("STRING", "INTEGER", "FLOAT", "BOOLEAN"))
_POINT = """CASE WHEN {0}.srid IN [7203, 4326] THEN {{srid: {0}.srid, x: {0}.x, y: {0}.y}}
    ELSE {{srid: {0}.srid, x: {0}.x, y: {0}.y, z: {0}.z}} END"""
_KIND = f"""CASE WHEN v IS :: ZONED DATETIME THEN 'ZONED DATETIME'
    WHEN v IS :: {_PLAIN} THEN ''
    ELSE replace(valueType(v), ' NOT NULL', '') END"""
_VALUE = f"""CASE WHEN v IS :: {" | ".join(_TIMES)} THEN toString(v)
    WHEN v IS :: {_PLAIN} THEN v
    WHEN v IS :: POINT THEN {_POINT.format("v")}
    ELSE [w IN v | CASE WHEN w IS :: POINT THEN {_POINT.format("w")} ELSE toString(w) END] END"""
# The map is read once, as a job's node may change between two looks at it.
_GROUPED = f"""
    WITH labels, start, end, map, keys(map) AS keys
    WITH labels, start, end, keys, [key IN keys | map[key]] AS values
    RETURN labels, keys, [v IN values | {_KIND}] AS kinds,
        collect(start), collect(end), collect([v IN values | {_VALUE}])
"""
_QUERIES = {
    "nodes": f"""
        {by_ids("(x)", "x")} AND ($with_local OR NOT x:{LOCAL_LABELS})
        WITH labels(x) AS labels, id(x) AS start, null AS end, properties(x) AS map {_GROUPED}
    """,
    "edges": f"""
        {by_ids("(a)-[x]->(b)", "x")}
        WITH [type(x)] AS labels, id(a) AS start, id(b) AS end, properties(x) AS map {_GROUPED}
    """,
}


@contextmanager
def writers_paused(db: Database) -> Iterator[None]:
    """Block all writers during the block, since Neo4j has no snapshot to read from."""
    with db.session(write=True) as session, begin_with_locks(session, _lock) as tx:
        yield
        tx.run("RETURN 1").consume()  # Fails if the locks were lost meanwhile.
        tx.rollback()


def _lock(tx: Transaction) -> None:
    changelog.lock(cast(ManagedTransaction, tx))
    # A ledger's cursor, money and requests change together, under a lock of their own.
    tx.run("MATCH (c:XCollection) SET c.spent = c.spent + 0").consume()


def read_parts(db: Database, *, with_local: bool = False) -> Iterator[list[Group]]:
    """Yield all nodes, then all edges; LOCAL_LABELS only `with_local`. Nobody may be writing."""

    def read(of: Any, step: int, first: int) -> list[Group]:
        rows = db.values(_QUERIES[of], first=first, last=first + step - 1, with_local=with_local)
        return [Group(of, *values) for values in rows]

    with ThreadPoolExecutor(THREADS) as pool:
        for of, step in (("nodes", NODE_STEP), ("edges", EDGE_STEP)):
            starts = range(0, last_id(db, of) + 1, step)
            yield from pool.map(partial(read, of, step), starts, buffersize=THREADS)
