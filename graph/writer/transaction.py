"""One writer transaction: it holds the lock, finds or creates nodes, and logs what it changed."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import polars as pl
from neo4j import ManagedTransaction

from graph import changelog
from graph.db import Database
from graph.schema import KEYS, SOCIAL_EDGES, SOCIAL_LABELS

T = TypeVar("T")

# Tweets and the records behind edges share one kind, as a platform's delete does not say which.
TOMBSTONE_KINDS = {"User": "user", "Tweet": "record"}


def tombstone(kind: str, key: str) -> str:
    return hashlib.sha256(f"{kind}:{key}".encode()).hexdigest()


class Transaction:
    def __init__(self, tx: ManagedTransaction) -> None:
        self._tx = tx
        self.changes: list[pl.DataFrame] = []

    def one(self, cypher: str, /, **parameters: Any) -> list[Any]:
        """The values of the statement's only record. Records are what Bolt is slow at."""
        record = self._tx.run(cypher, parameters).single()
        return list(record) if record else []

    def log_nodes(self, label: str, keys: Iterable[str]) -> None:
        if label in SOCIAL_LABELS:
            self._log(label, pl.DataFrame({"src": pl.Series(keys, dtype=pl.String)}))

    def log_edges(self, edge_type: str, edges: pl.DataFrame, *, gone: bool = False) -> None:
        if edge_type in SOCIAL_EDGES:
            self._log(edge_type, edges.with_columns(gone=gone))

    def _log(self, kind: str, rows: pl.DataFrame) -> None:
        if rows.height:
            rows = rows.with_columns(kind=pl.lit(kind))
            self.changes.append(
                rows.select(
                    (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
                    for name, dtype in changelog.ROWS.items()
                )
            )

    @cached_property
    def has_tombstones(self) -> bool:
        return bool(self.one("MATCH (t:Tombstone) RETURN count(t)")[0])

    def deleted(self, kind: str | None, keys: Iterable[str]) -> set[str]:
        """Those of `keys` that have a tombstone of this kind."""
        if kind is None or not self.has_tombstones:
            return set()
        by_hash = {tombstone(kind, key): key for key in keys}
        query = "UNWIND $hashes AS hash MATCH (:Tombstone {hash: hash}) RETURN collect(hash)"
        return {by_hash[found] for found in self.one(query, hashes=list(by_hash))[0]}

    def resolve(self, label: str, keys: pl.Series) -> pl.DataFrame:
        """`key`, `node` (internal id) and `new` for each distinct key, making stubs as needed.

        Deleted keys are left out. Internal ids are reused, so they must not outlive this call's
        transaction.
        """
        keys = keys.unique().sort()  # Index order keeps Neo4j on the same pages.
        find = f"""
            UNWIND $keys AS key OPTIONAL MATCH (n:{label} {{{KEYS[label]}: key}})
            RETURN collect(coalesce(id(n), -1))
        """
        nodes = pl.Series(self.one(find, keys=keys.to_list())[0], dtype=pl.Int64)
        found = pl.DataFrame({"key": keys, "node": nodes}).with_columns(new=pl.col("node") < 0)
        missing = keys.filter(found["new"])
        if dead := self.deleted(TOMBSTONE_KINDS.get(label), missing):
            missing = missing.filter(~missing.is_in(list(dead)))
        found = found.filter(~pl.col("new"))
        if missing.is_empty():
            return found
        create = (
            f"UNWIND $keys AS key CREATE (n:{label} {{{KEYS[label]}: key}}) RETURN collect(id(n))"
        )
        made = pl.DataFrame({"key": missing, "node": self.one(create, keys=missing.to_list())[0]})
        self.log_nodes(label, missing)
        return pl.concat([found, made.with_columns(new=True)])


def transact(db: Database, work: Callable[..., T], *arguments: Any) -> T:
    """Run `work(transaction, *arguments)`, again if Neo4j restarts meanwhile."""

    def attempt(tx: ManagedTransaction) -> T:
        changelog.lock(tx)
        transaction = Transaction(tx)
        result = work(transaction, *arguments)
        if transaction.changes:
            changelog.append(tx, pl.concat(transaction.changes))
        return result

    return db.transact(attempt)
