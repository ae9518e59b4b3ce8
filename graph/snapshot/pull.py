"""Read the social graph out of Neo4j as a few long lists, since records are what costs."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from graph.core.columns import as_column
from graph.core.db import Database
from graph.core.lookups import by_ids, collect, last_id
from graph.core.schema import ENDS, FLAGS, KEYS, SOCIAL_EDGES, UNDATED, flag_of, millis
from graph.ingest.batch import FEATURE_PREFIX, MEDIA_COUNTS
from graph.ingest.fields import HISTORY, MISSING
from graph.snapshot.tables import (
    CLIENTS,
    EDGES,
    NODES,
    TIES,
    USER_SWITCHES,
    USER_TEXTS,
    Changes,
    Tables,
    completed,
    renumbered,
)
from graph.state import changelog
from graph.state.changelog import Position

# Internal ids in one request, and requests under way at once.
STEP = 100_000
THREADS = 3


def _history(label: str) -> str:
    """Cypher for a node's observations. A property edited over Bolt corrects the newest."""
    counts = (f"coalesce(toIntegerOrNull(n.{name}), {MISSING})" for name in HISTORY[label])
    at = f"coalesce({millis('n.observed_at')}, {UNDATED})"
    newest, width = [at, *counts], len(HISTORY[label]) + 1
    corrected = (
        f"CASE n.history[{place - width}] WHEN {MISSING} THEN {MISSING} ELSE {value} END"
        for place, value in enumerate(newest)
    )
    return f"""CASE WHEN n.history IS NULL THEN [{", ".join(newest)}]
        WHEN n.history[-{width}] = {at} THEN n.history[..-{width}] + [{", ".join(corrected)}]
        ELSE n.history END"""


_FEATURES = f"name IN keys(n) WHERE name STARTS WITH '{FEATURE_PREFIX}'"
# Cypher for the columns of NODES after the key. Values may have been edited over Bolt.
_COLUMNS = {
    "User": [
        millis("n.created_at"),
        "toStringOrNull(n.handle)",
        _history("User"),
        millis("n.observed_at"),
        *(f"toStringOrNull(n.{name})" for name in USER_TEXTS),
        *(f"toBooleanOrNull(n.{name})" for name in USER_SWITCHES),
        f"[{_FEATURES}]",
        f"[{_FEATURES} | toFloatOrNull(n[name])]",
    ],
    "Tweet": [
        millis("n.created_at"),
        "toStringOrNull(n.lang)",
        "toStringOrNull(n.type)",
        "toStringOrNull(n.text)",
        "toIntegerList([] + n.tokens)",
        *(f"toIntegerOrNull(n.{name})" for name in MEDIA_COUNTS),
        _history("Tweet"),
        "toStringOrNull(n.client)",
        "toBooleanOrNull(n.collected)",
    ],
    "Hashtag": [],
    "Link": ["toStringOrNull(n.domain)"],
}
_FLAG = " ".join(f"WHEN '{name}' THEN {flag_of(name, 'r')}" for name in FLAGS)
_TIE = "toStringOrNull(r.kind), coalesce(toFloatOrNull(r.weight), 1.0)"
_EDGE_QUERY = f"""
    {by_ids("(a)-[r]->(b)", "r")}
    WITH type(r) AS type, a, b, r, r.at AS at
    RETURN type, collect(id(a) * {2**32} + id(b)), collect(coalesce({millis("at")}, {UNDATED})),
        collect(CASE type {_FLAG} END),
        collect(CASE type
            WHEN 'RETWEETED' THEN coalesce(toStringOrNull(r.client), '') WHEN 'TIED' THEN [{_TIE}]
        END)
"""


def pull(db: Database) -> Tables:
    """The whole graph. What is written meanwhile may be in it or not; the change log has it."""
    with _without_id_reuse(db), ThreadPoolExecutor(THREADS) as pool:
        last_edge = pool.submit(last_id, db, "edges")
        last_node = last_id(db, "nodes")
        spans = range(0, last_node + 1, STEP)
        match = by_ids("(n)", "n")
        node_parts = [pool.submit(_nodes, db, match, first=n, last=n + STEP - 1) for n in spans]
        edge_parts = [
            pool.submit(_edges, db, first) for first in range(0, last_edge.result() + 1, STEP)
        ]

        nodes, rows = {}, {}
        for label in NODES:
            parts = (part.result()[label] for part in node_parts if label in part.result())
            empty = pl.DataFrame(schema={"node": pl.Int64, "key": pl.String})
            pulled = pl.concat([empty, *parts], how="diagonal")
            pulled = pulled.filter(pl.col("node") <= last_node).sort("key")
            # One row more, for nodes that are newer than this pull.
            rows[label] = np.full(last_node + 2, -1, np.int32)
            rows[label][pulled["node"].to_numpy()] = np.arange(pulled.height)
            nodes[label] = completed(label, pulled.drop("node").rechunk())

        schemas = dict.fromkeys(SOCIAL_EDGES, EDGES) | {"TIED": TIES, "clients": CLIENTS}
        ends = ENDS | {"TIED": ("User", "User"), "clients": ENDS["RETWEETED"]}
        edges = {name: [schema.to_frame()] for name, schema in schemas.items()}
        for part in edge_parts:
            for name, pulled in part.result().items():
                pulled = pulled.with_columns(pl.col("src", "dst").clip(upper_bound=last_node + 1))
                edges[name].append(renumbered(pulled, *(rows[label] for label in ends[name])))
    frames = {name: pl.concat(parts, rechunk=True) for name, parts in edges.items()}
    ties, clients = frames.pop("TIED"), frames.pop("clients")
    return Tables(nodes, frames, ties, clients)


def pull_changes(db: Database, start: Position, end: Position, max_rows: int) -> Changes | None:
    """What changed between two positions. None if the log lacks some, or has over `max_rows`."""
    rows = changelog.between(db, start, end, max_rows)
    if rows is None:
        return None
    fresh = {label: _named_nodes(db, label, rows.filter(kind=label)["src"]) for label in NODES}
    return Changes(rows, fresh | {"TIED": _ties(db, rows.filter(kind="TIED")["src"])})


def _named_nodes(db: Database, label: str, keys: pl.Series) -> pl.DataFrame:
    """Those of `keys` that exist, as rows of NODES."""
    match = f"UNWIND $keys AS key MATCH (n:{label} {{{KEYS[label]}: key}})"
    parts = [pl.DataFrame(schema=NODES[label])]
    for first in range(0, len(keys), STEP):
        by_label = _nodes(db, match, keys=keys.slice(first, STEP).to_list())
        if label in by_label:
            parts.append(completed(label, by_label[label].drop("node")))
    return pl.concat(parts)


def _ties(db: Database, sources: pl.Series) -> pl.DataFrame:
    """The ties from these users, as rows of TIES but with keys as ends."""
    query = f"""
        UNWIND $keys AS key MATCH (a:User {{id: key}})-[r:TIED]->(b:User)
        RETURN collect([key, toStringOrNull(b.id), {millis("r.at")}, {_TIE}])
    """
    rows = collect(db, query, sources.to_list())
    return pl.DataFrame(rows, {**TIES, "src": pl.String, "dst": pl.String}, orient="row")


@contextmanager
def _without_id_reuse(db: Database) -> Iterator[None]:
    """Keep a transaction open, since Neo4j reuses no internal id that was freed during one."""
    with db.session() as session, session.begin_transaction() as tx:
        tx.run("RETURN 1").consume()
        yield


def _nodes(db: Database, match: str, **parameters: Any) -> dict[str, pl.DataFrame]:
    """The nodes that `match` binds to `n`, by label. Stubs, which are most, send only their key."""
    label = " ".join(f"WHEN n:{name} THEN '{name}'" for name in NODES)
    key = " ".join(f"WHEN '{name}' THEN n.{KEYS[name]}" for name in NODES)
    details = " ".join(
        f"WHEN '{name}' THEN [{', '.join(['id(n)', *columns])}]"
        for name, columns in _COLUMNS.items()
    )
    query = f"""
        {match} WITH n, CASE {label} END AS label
        WITH n, label, toStringOrNull(CASE label {key} END) AS key WHERE key IS NOT NULL
        RETURN label, collect(id(n)), collect(key),
            collect(CASE WHEN size(keys(n)) > 1 THEN CASE label {details} END END)
    """
    frames = {}
    for name, ids, keys, rows in db.values(query, **parameters):
        schema = pl.Schema({"node": pl.Int64(), **NODES[name]})
        named = pl.DataFrame(
            {"node": ids, "key": keys}, {"node": pl.Int64, "key": schema.pop("key")}
        )
        if rows:
            named = named.join(_frame(rows, schema), on="node", how="left")
        frames[name] = named
    return frames


def _frame(rows: list[list[Any]], schema: pl.Schema) -> pl.DataFrame:
    columns = zip(schema.items(), zip(*rows, strict=True), strict=True)
    return pl.DataFrame({name: as_column(values, dtype) for (name, dtype), values in columns})


def _edges(db: Database, first: int) -> dict[str, pl.DataFrame]:
    """Edges between internal ids, by type, and under "clients" the retweets that have one."""
    frames, rows = {}, db.values(_EDGE_QUERY, first=first, last=first + STEP - 1)
    for name, packed, times, flags, details in rows:
        ends = pl.Series(packed, dtype=pl.Int64)
        edges = pl.DataFrame(
            {"src": ends // 2**32, "dst": ends % 2**32, "at": pl.Series(times, dtype=pl.Int64)}
        )
        if name in SOCIAL_EDGES:
            flag = pl.Series(flags, dtype=pl.Int8) if flags else pl.lit(0, pl.Int8)
            frames[name] = edges.with_columns(flag=flag)
        if name == "RETWEETED":
            clients = edges.with_columns(client=pl.Series(details, dtype=pl.String))
            frames["clients"] = clients.remove(client="")
        elif name == "TIED":
            schema = {column: TIES[column] for column in ("kind", "weight")}
            frames[name] = edges.hstack(pl.DataFrame(details, schema, orient="row"))
    return frames
