"""One writer transaction: it holds the lock, finds or creates nodes, and logs what it changed."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl
from neo4j import ManagedTransaction

from graph.core.db import Database
from graph.core.schema import KEYS, SOCIAL_EDGES, SOCIAL_LABELS
from graph.state import changelog

# Tweets and the records behind edges share one kind, as a platform's delete does not say which.
TOMBSTONE_KINDS = {"User": "user", "Tweet": "record"}
# A delete leaves a mark with the id's hash: a `Tombstone` bars the id, and a `Notice` does not.
# For each, the query for those of the hashes in `$keys` that have one.
MARKED = {
    label: f"UNWIND $keys AS hash MATCH (:{label} {{hash: hash}}) RETURN collect(hash)"
    for label in ("Tombstone", "Notice")
}
# In place of an internal id, for a key that has no node or has a tombstone.
ABSENT, DELETED = -1, -2
_RESOLVED = pl.Schema({"key": pl.String, "node": pl.Int64, "new": pl.Boolean})
# Cypher for the relationship `r` as `log_gone` takes it. Read it before `r` is deleted.
GONE_ROW = """[type(r), toStringOrNull(startNode(r).id),
    toStringOrNull(coalesce(endNode(r).id, endNode(r).tag, endNode(r).url))]"""


def deletion_hash(kind: str, key: str) -> str:
    return hashlib.sha256(f"{kind}:{key}".encode()).hexdigest()


def ids_by_hash(kind: str, ids: Iterable[str]) -> dict[str, str]:
    """Ids of the kind "user" or "record", by the hash that stands for each once it is deleted."""
    return {deletion_hash(kind, id): id for id in ids}


@dataclass
class Effects:
    """What writes did to the graph."""

    # The keys of what the graph lacked, by label or edge type, or under "labels" or "deletes".
    added: list[tuple[str, pl.DataFrame]] = field(default_factory=list)
    # The ids that were found to have a tombstone, or were given one, by its kind.
    barred: dict[str, set[str]] = field(default_factory=lambda: {"user": set(), "record": set()})
    # How many "users" and "tweets" left the graph.
    removed: Counter[str] = field(default_factory=Counter)
    # The id that each `@handle` was found to stand for.
    aliases: dict[str, str] = field(default_factory=dict)

    def add_keys(self, kind: str, keys: Iterable[str]) -> None:
        self.added.append((kind, pl.Series("key", list(keys), pl.String).to_frame()))

    def update(self, other: Effects) -> None:
        self.added += other.added
        self.removed += other.removed
        self.aliases |= other.aliases
        for kind, ids in other.barred.items():
            self.barred[kind] |= ids


class Transaction:
    """A write under the writers' lock.

    If it is `streamed`, what it creates is marked so, and may expire unless a load repeats it.
    """

    def __init__(self, tx: ManagedTransaction, streamed: bool) -> None:
        self._tx, self.streamed, self.lock_holders = tx, streamed, changelog.lock(tx)
        self.effects = Effects()
        self.changes: list[pl.DataFrame] = []
        self.written_edges: set[str] = set()
        self._nodes: dict[str, dict[str, int]] = defaultdict(dict)
        self._new: set[int] = set()

    def for_edges(self, edges: pl.Series, clause: str, **parameters: Any) -> None:
        """Run a Cypher clause for each edge `r` with one of these internal ids, at place `i`."""
        # On a graph with few edges Neo4j plans a scan, which an UNWIND would repeat for each id.
        match = "MATCH ()-[r]->() WHERE id(r) IN $edges WITH r, $places[toString(id(r))] AS i"
        if ids := edges.to_list():
            places = {str(edge): place for place, edge in enumerate(ids)}
            self.single(f"{match} {clause}", edges=ids, places=places, **parameters)

    def single(self, cypher: str, /, **parameters: Any) -> list[Any]:
        """The values of a statement's only record. Bolt is slow with many, so queries collect."""
        record = self._tx.run(cypher, parameters).single()
        return list(record) if record else []

    def log_nodes(self, label: str, keys: Iterable[str]) -> None:
        if label in SOCIAL_LABELS:
            self._log(label, pl.DataFrame({"src": pl.Series(keys, dtype=pl.String)}))

    def log_edges(self, edge_type: str, edges: pl.DataFrame, *, gone: bool = False) -> None:
        if edge_type in SOCIAL_EDGES:
            self._log(edge_type, edges.with_columns(gone=gone))

    def log_gone(self, rows: Iterable[list[str]]) -> None:
        """Log deleted edges of any type, also those that go with a node, since that may return."""
        schema = dict.fromkeys(("kind", "src", "dst"), pl.String)
        gone = pl.DataFrame(list(rows), schema, orient="row").drop_nulls()
        for (edge_type,), edges in gone.group_by("kind"):
            if edge_type == "TIED":
                self.log_ties(edges["src"])
            else:
                self.log_edges(edge_type, edges, gone=True)

    def log_ties(self, sources: Iterable[str]) -> None:
        """Log that the ties from these users have changed."""
        self._log("TIED", pl.Series("src", sources, pl.String).unique().to_frame())

    def _log(self, kind: str, rows: pl.DataFrame) -> None:
        if rows.height:
            rows = rows.with_columns(kind=pl.lit(kind))
            self.changes.append(
                rows.select(
                    (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
                    for name, dtype in changelog.ROWS.items()
                )
            )

    @contextmanager
    def as_streamed(self, streamed: bool) -> Iterator[None]:
        """Write as a stream does, or as a load does, whichever this transaction is from."""
        own, self.streamed = self.streamed, streamed
        try:
            yield
        finally:
            self.streamed = own

    @cached_property
    def has(self) -> dict[str, bool]:
        """Whether the graph has any `Tombstone`, `Notice`, `Wording` or "handle-only user".

        Most graphs have none, and are spared the lookups. Whatever creates the first three
        notes that here.
        """
        query = """
            RETURN {
                Tombstone: EXISTS { (:Tombstone) }, Notice: EXISTS { (:Notice) },
                Wording: EXISTS { (:Wording) },
                `handle-only user`: EXISTS { (u:User WHERE u.id STARTS WITH '@') }
            }
        """
        return dict(self.single(query)[0])

    def marked(self, label: str, hashes: Iterable[str]) -> list[str]:
        """Those of `hashes` that are on a node with the label `Tombstone` or `Notice`."""
        return self.single(MARKED[label], keys=keys)[0] if (keys := sorted(hashes)) else []

    def deleted(self, kind: str | None, keys: Iterable[str]) -> set[str]:
        """Those of `keys` that have a tombstone of this kind."""
        if kind is None or not self.has["Tombstone"]:
            return set()
        by_hash = ids_by_hash(kind, keys)
        barred = {by_hash[hashed] for hashed in self.marked("Tombstone", by_hash)}
        self.effects.barred[kind] |= barred
        return barred

    def find(self, label: str, keys: Iterable[str]) -> dict[str, int]:
        """The internal id of each key, or ABSENT or DELETED. A key is looked up only once.

        Internal ids are reused, so they must not outlive this transaction.
        """
        known, keys = self._nodes[label], dict.fromkeys(keys)
        # Index order keeps Neo4j on the same pages.
        if unknown := sorted(key for key in keys if key not in known):
            query = f"""
                UNWIND $keys AS key OPTIONAL MATCH (n:{label} {{{KEYS[label]}: key}})
                RETURN collect(coalesce(id(n), {ABSENT}))
            """
            known.update(zip(unknown, self.single(query, keys=unknown)[0], strict=True))
            absent = (key for key in unknown if known[key] == ABSENT)
            known |= dict.fromkeys(self.deleted(TOMBSTONE_KINDS.get(label), absent), DELETED)
        return {key: known[key] for key in keys}

    def register_created(self, label: str, keys: list[str], nodes: list[int]) -> None:
        self._nodes[label].update(zip(keys, nodes, strict=True))
        self._new.update(nodes)
        self.log_nodes(label, keys)
        self.effects.add_keys(label, keys)

    def clear_lookups(self) -> None:
        """Empty the cache of `find`, which a delete makes untrue."""
        self._nodes.clear()

    def resolve(self, label: str, keys: pl.Series) -> pl.DataFrame:
        """Create a stub for each missing key, and return a row for each key without a tombstone.

        The columns are `key`, its internal id `node`, and whether that is `new` in this
        transaction.
        """
        nodes_by_key = self.find(label, keys.unique().sort().to_list())
        if missing := [key for key, node in nodes_by_key.items() if node == ABSENT]:
            mark = ", streamed: true" if self.streamed and label in TOMBSTONE_KINDS else ""
            create = f"""
                UNWIND $keys AS key CREATE (n:{label} {{{KEYS[label]}: key{mark}}})
                RETURN collect(id(n))
            """
            nodes = self.single(create, keys=missing)[0]
            self.register_created(label, missing, nodes)
            nodes_by_key.update(zip(missing, nodes, strict=True))
        columns = [
            list(nodes_by_key),
            list(nodes_by_key.values()),
            [n in self._new for n in nodes_by_key.values()],
        ]
        return pl.DataFrame(columns, _RESOLVED, orient="col").filter(pl.col("node") != DELETED)

    def unmark_streamed(self, nodes: Iterable[int]) -> None:
        """Keep these nodes from expiring, unless this write is itself from a stream."""
        if not self.streamed and (old := [n for n in nodes if n >= 0 and n not in self._new]):
            query = "UNWIND $nodes AS x MATCH (n) WHERE id(n) = x AND n.streamed REMOVE n.streamed"
            self.single(query, nodes=old)


def transact[T](db: Database, work: Callable[..., T], *arguments: Any, streamed: bool = False) -> T:
    """Run `work(transaction, *arguments)`, again if Neo4j restarts meanwhile."""

    def attempt(tx: ManagedTransaction) -> T:
        transaction = Transaction(tx, streamed)
        result = work(transaction, *arguments)
        if transaction.changes:
            changelog.append(tx, pl.concat(transaction.changes))
        return result

    return db.transact(attempt)
