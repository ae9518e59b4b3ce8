"""What each writer transaction changed, in commit order. Neo4j Community has no such feed."""

import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl
from neo4j import ManagedTransaction

from graph.core.db import OWN_COMMITS, WRITE_PATIENCE, Database
from graph.core.schema import ENDS

# A row is a node to read again (`kind` is its label, `src` its key), or an edge as it now stands:
# `kind` is its type, `at` is in epoch milliseconds, and `gone` says that it was deleted. For
# the kind TIED, `src` is a user whose ties are to be read again.
ROWS = pl.Schema(
    {
        "kind": pl.String,
        "src": pl.String,
        "dst": pl.String,
        "at": pl.Int64,
        "flag": pl.Int8,
        "client": pl.String,
        "gone": pl.Boolean,
    }
)
# A snapshot further behind than this does a full pull, which is then about as quick.
KEPT_CHANGES = 10_000
KEPT_ROWS = 1_000_000


class Position(NamedTuple):
    """A point in the log: `seq` numbers the changes within an `epoch`.

    A new epoch marks another database, or one that was emptied or restored. `edits` counts how
    often `graph.state.edits` has noticed changes that the log lacks.
    """

    epoch: str
    seq: int
    edits: int = 0


class LockHolders(NamedTuple):
    """Random names of this transaction and of the last one that committed under the lock."""

    current: str
    previous: str | None


def new_counter() -> dict[str, Any]:
    """The properties of the one `Counter` node, for a log that has nothing yet."""
    return {"id": "log", "epoch": _random_name(), "seq": 0, "rows": 0}


def lock(tx: ManagedTransaction) -> LockHolders:
    """Take the writers' lock until commit. Only under it is "check, then create" safe."""
    query = """
        MERGE (c:Counter {id: 'log'}) ON CREATE SET c = $new
        SET c.seq = c.seq + 0
        WITH c, c.turn AS previous SET c.turn = $name RETURN previous
    """
    name = _random_name()
    return LockHolders(name, tx.run(query, name=name, new=new_counter()).value()[0])


def locked(db: Database, query: str, patience: float = WRITE_PATIENCE, /, **values: Any) -> list:
    """Run one write under the writers' lock, and return its first column."""

    def work(tx: ManagedTransaction) -> list:
        lock(tx)
        return tx.run(query, values).value()

    return db.transact(work, patience)


def append(tx: ManagedTransaction, rows: pl.DataFrame) -> None:
    """Log `rows` (of the schema ROWS) as the next change, and prune the oldest changes."""
    payload = rows.write_ipc(None, compression="zstd").getvalue()
    query = """
        MATCH (c:Counter {id: 'log'}) SET c.seq = c.seq + 1, c.rows = c.rows + $rows
        CREATE (:Change {seq: c.seq, rows: $rows, total: c.rows, payload: $payload})
        WITH c MATCH (old:Change) WHERE old.seq > 0
        WITH c, old ORDER BY old.seq LIMIT 50
        WHERE old.seq <= c.seq - $kept_changes OR old.total <= c.rows - $kept_rows
        DELETE old
    """
    limits = {"kept_changes": KEPT_CHANGES, "kept_rows": KEPT_ROWS}
    tx.run(query, limits, rows=rows.height, payload=payload).consume()


def erase(db: Database) -> None:
    """Drop every change, and with them the ids that they name. Snapshots then pull everything."""
    query = "MATCH (c:Counter {id: 'log'}) SET c.epoch = $new WITH c MATCH (old:Change) DELETE old"
    locked(db, query, new=_random_name())


def _random_name() -> str:
    return secrets.token_hex(8)


def position(db: Database) -> Position:
    """The log's end. Later reads see all changes up to it, in the indexes and counts too."""
    query = f"""
        OPTIONAL MATCH (log:Counter {{id: 'log'}}) OPTIONAL MATCH {OWN_COMMITS}
        RETURN coalesce(log.epoch, '') AS epoch, coalesce(log.seq, 0) AS seq,
            coalesce(c.edits, 0) AS edits
    """
    with db.session() as session:
        found = Position(*session.execute_read(lambda tx: tx.run(query).values()[0]))
        # A large commit shows in the counter long before the rest of it does. A session's next
        # query waits for the commits that had begun when its last one ended.
        session.run("RETURN 1").consume()
    return found


def between(db: Database, start: Position, end: Position, max_rows: int) -> pl.DataFrame | None:
    """The latest row (see ROWS) for each node and edge that changed after `start`, up to `end`.

    None if the log does not cover that range, or has over `max_rows` rows in it.
    """
    if (start.epoch, start.edits) != (end.epoch, end.edits) or start.seq >= end.seq:
        return None
    query = """
        MATCH (c:Change) WHERE $start < c.seq <= $end
        WITH c ORDER BY c.seq WITH collect(c) AS changes, sum(c.rows) AS rows
        WHERE size(changes) = $end - $start AND rows <= $max_rows
        RETURN [c IN changes | c.payload] AS payloads
    """
    changes = db.read(query, start=start.seq, end=end.seq, max_rows=max_rows)
    return latest_rows(map(pl.read_ipc, changes[0]["payloads"])) if changes else None


def named_in(rows: pl.DataFrame, label: str) -> pl.Series:
    """The distinct keys of the nodes with this label that `rows` name, also as an edge's end."""
    ends = ENDS | {label: (label, ""), "TIED": ("User", "")}
    return pl.concat(
        rows.filter(pl.col("kind").is_in([k for k in ends if ends[k][side] == label]))[column]
        for side, column in enumerate(("src", "dst"))
    ).unique()


def latest_rows(changes: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The last row for each node and edge in these changes, which are in order."""
    return pl.concat(changes).unique(["kind", "src", "dst"], keep="last")
