"""Keep as one source, `earlier`, a graph that was written before batches were kept."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.core.lookups import by_ids, last_id, social_counts
from graph.core.schema import ACTION_EDGES, FLAGS, UNDATED, millis
from graph.ingest.batch import SCHEMAS, TIME, Batch
from graph.ingest.fields import TIMES, Properties, as_observations
from graph.ingest.labels import ID_COLUMNS, as_rows
from graph.ingest.sources import batches, catalogue
from graph.ingest.sources.batches import STREAMED
from graph.ingest.writer.edges import STORED, stored_row
from graph.ingest.writer.records import PAIR, to_records
from graph.state import changelog
from graph.state.store import Store

NAME = "earlier"
SHA256 = catalogue.identifier("earlier")
# The internal ids of the nodes in one batch.
STEP = 20_000

Span = dict[str, int]
_NODES = f"{by_ids('(n)', 'n')} WITH n SKIP 0"
# For each pattern from a node `n`, the table that takes its matches, and Cypher for the columns.
_STRUCTURE = {
    "(n:Tweet)<-[:POSTED]-(m)": ("tweets", "id: n.id, author_id: m.id"),
    "(n:Tweet)-[:REPLY_TO]->(m)": ("tweets", "id: n.id, reply_to_id: m.id"),
    "(n:Tweet)-[:QUOTE_OF]->(m)": ("tweets", "id: n.id, quote_of_id: m.id"),
    "(n:Tweet)-[:TAGGED]->(m)": ("tags", "tweet_id: n.id, tag: m.tag"),
    "(n:Tweet)-[:LINKS_TO]->(m)": ("links", "tweet_id: n.id, url: m.url, domain: m.domain"),
    "(n:Tweet)-[:MENTIONS]->(m)": ("mentions", "tweet_id: n.id, user_id: m.id"),
    "(n:Tweet)-[:NAMES]->(m)": ("mentions", "tweet_id: n.id, handle: m.handle"),
    "(n:User)-[:HAD_HANDLE]->(m WHERE m.handle <> n.handle)": (
        "users",
        "id: n.id, screen_name: m.handle",
    ),
}
_HAS_KEYS = "all(key IN [n.id, coalesce(m.id, m.tag, m.url, m.handle)] WHERE key IS :: STRING!)"


def is_due(db: Database) -> bool:
    """Whether the graph has data, and yet no source has batches."""
    return not _has_sources(db) and any(social_counts(db).values())


def keep(db: Database, store: Store, report: Callable[[str], None]) -> None:
    """Do it if it `is_due`, before any other source is added. Hold `catalogue.locked` for it."""
    if _has_sources(db):
        return
    # Nothing says which of the tombstones `forget` has made.
    pin = f"""
        MATCH (t:Tombstone) WHERE t.forgotten IS NULL WITH t LIMIT {STEP * 5}
        SET t.forgotten = true RETURN count(*)
    """
    while db.value("RETURN EXISTS { (t:Tombstone WHERE t.forgotten IS NULL) }"):
        changelog.locked(db, pin)
    if not is_due(db):
        return
    folder, last = catalogue.new_folder(SHA256), last_id(db, "nodes")
    for first in range(0, last + 1, STEP):
        report(f"Keeping the graph so far as one source: {first * 100 // (last + 1)}%")
        span = {"first": first, "last": first + STEP - 1}
        tables = (*_profiles_and_posts(db, span), *_structure(db, span), *_events(db, span))
        batches.save(store, folder, Batch.concat(tables))
    catalogue.register(db, [{"sha256": SHA256, "kind": NAME, "name": NAME, "folder": folder}])


def _has_sources(db: Database) -> bool:
    return db.value("RETURN EXISTS { (s:Source WHERE s.folder IS NOT NULL) }")


def _profiles_and_posts(db: Database, span: Span) -> Iterator[Batch]:
    times = ", ".join(f"{name}: {millis(f'n.{name}')}" for name in TIMES)
    for table, label in (("users", "User"), ("tweets", "Tweet")):
        query = f"""
            {_NODES} WITH n WHERE n:{label} AND n.id IS :: STRING! RETURN collect(n {{.*, {times}}})
        """
        nodes = db.value(query, **span)
        yield _batch(table, [row for node in nodes for row in _observations(label, node)])
        id = ID_COLUMNS[label]
        yield _batch("labels", [row | {id: node["id"]} for node in nodes for row in as_rows(node)])


def _observations(label: str, node: Properties) -> list[Properties]:
    """Rows that merge into this stored node, one for each time."""
    by_time: dict[int, Properties] = defaultdict(dict)
    for observation in as_observations(label, node):
        by_time[observation["observed_at"]] |= observation
    return [
        row | {"observed_at": None if at == UNDATED else at, STREAMED: node.get(STREAMED)}
        for at, row in by_time.items()
    ]


def _structure(db: Database, span: Span) -> Iterator[Batch]:
    for pattern, (table, columns) in _STRUCTURE.items():
        query = f"""
            {_NODES} MATCH {pattern} WHERE {_HAS_KEYS}
            RETURN collect({{{columns}, {STREAMED}: n.streamed}})
        """
        yield _batch(table, db.value(query, **span))


def _events(db: Database, span: Span) -> Iterator[Batch]:
    for action, edge_type in {"follow": "FOLLOWS", **ACTION_EDGES}.items():
        query = f"""
            {_NODES} MATCH (n:User)-[r:{edge_type}]->(m) WHERE {_HAS_KEYS}
            RETURN collect({stored_row(edge_type, "n.id", "m.id")})
        """
        edges = pl.DataFrame(db.value(query, **span), STORED, orient="row")
        records = to_records(edges).join(edges.select(*PAIR, STREAMED), on=PAIR)
        if edge_type in FLAGS:
            name, codes = FLAGS[edge_type]
            values = {code: value for value, code in codes.items()}
            records = records.with_columns(
                pl.col("flag").replace_strict(values, default=None).alias(name)
            )
        if action == "follow":
            table, rows = "follows", records.rename({"src": "follower_id", "dst": "followed_id"})
        else:
            rows = records.rename({"src": "user_id", "dst": "tweet_id"})
            table, rows = "engagements", rows.with_columns(action=pl.lit(action))
        yield Batch(
            {table: Batch({table: rows}).table(table).drop("flag", "wording", strict=False)}
        )


def _batch(table: str, rows: list[dict[str, Any]]) -> Batch:
    """Rows with times in epoch milliseconds. A value that an edit gave another type is left out."""
    schema = {**SCHEMAS[table], STREAMED: pl.Boolean()}
    columns = {}
    for name in {name for row in rows for name in row}:
        dtype = pl.Int64() if schema.get(name) == TIME else schema.get(name, pl.Float64())
        kind = dtype.to_python()
        values = [value if isinstance(value := row.get(name), kind) else None for row in rows]
        columns[name] = pl.Series(values, dtype=dtype, strict=False)
    return Batch({table: Batch({table: pl.DataFrame(dict(sorted(columns.items())))}).table(table)})
