"""Write edges. A pair of nodes has at most one edge of each type."""

import polars as pl

from graph.core.schema import ENDS, KEYS, TIMED_EDGES, flag_of, millis, moment
from graph.ingest.batch import filled
from graph.ingest.writer.records import (
    EDGES,
    PAIR,
    RECORDS,
    as_records,
    properties,
    to_edges,
    to_records,
)
from graph.ingest.writer.transaction import TOMBSTONE_KINDS, Transaction

STORED = pl.Schema({"edge": pl.Int64(), "streamed": pl.Boolean(), **EDGES})


def write_edges(
    tx: Transaction, edge_type: str, rows: pl.DataFrame, new: pl.DataFrame | None = None
) -> None:
    """Merge `rows` of records (see `records`) into the graph, with stubs for missing ends.

    `new` has the `src` and `dst` of pairs that are known to have no edge yet.
    """
    if rows.is_empty():
        return
    src_label, dst_label = ENDS[edge_type]
    records = as_records(rows)
    sources = tx.resolve(src_label, records["src"]).rename(_end_columns("src"))
    # A deleted record leaves the users and tweets that it named, as it would had it come first,
    # but no hashtag, link or handle.
    if dst_label not in TOMBSTONE_KINDS:
        records = records.join(sources, on="src", how="semi")
    targets = tx.resolve(dst_label, records["dst"]).rename(_end_columns("dst"))
    if barred := tx.deleted("record", records["record"].drop_nulls()):
        records = records.filter(~pl.col("record").is_in(list(barred)).fill_null(False))

    edges = to_edges(records).join(sources, on="src").join(targets, on="dst")
    # A new node has no edges of this type, unless this transaction has written some.
    is_new = (pl.col("src_new") | pl.col("dst_new")) & (edge_type not in tx.written_edges)
    tx.written_edges.add(edge_type)
    unchecked = edges.filter(~is_new)
    if new is not None:
        unchecked = unchecked.join(new, on=PAIR, how="anti")
    stored = _stored(tx, edge_type, unchecked)
    if stored.height:
        if not tx.streamed:
            tx.for_edges(stored.filter("streamed")["edge"], "REMOVE r.streamed")
        edges = edges.join(stored, on=PAIR, how="anti")
        repeated = records.join(stored, on=PAIR, how="semi")
        rewrite(tx, edge_type, stored, pl.concat([to_records(stored), repeated]))
    _create(tx, edge_type, edges.sort("dst_node", "src_node"))


def rewrite(tx: Transaction, edge_type: str, stored: pl.DataFrame, records: pl.DataFrame) -> None:
    """Make the `stored` edges hold exactly `records`, and delete those left with none."""
    edges = to_edges(records).join(stored, on=PAIR, suffix="_old")
    differs = (pl.col(name).ne_missing(pl.col(f"{name}_old")) for name in EDGES if name not in PAIR)
    changed = edges.filter(pl.any_horizontal(differs))
    if changed.height:
        values, entries = _parameters(edge_type, changed, keep_nulls=True)
        tx.for_edges(changed["edge"], f"SET r += {{{', '.join(entries)}}}", **values)
        tx.log_edges(edge_type, changed)
    gone = stored.join(edges, on=PAIR, how="anti")
    if gone.height:
        tx.for_edges(gone["edge"], "DELETE r")
        tx.log_edges(edge_type, gone, gone=True)


def redirect(
    tx: Transaction, edge_type: str, stored: pl.DataFrame, **ends: pl.Expr
) -> pl.DataFrame:
    """Move the records of `stored` edges to the `src` and `dst` that `ends` give each record.

    Returns those that moved. What a load brought stays safe from expiry, also if a stream moves it.
    """
    if stored.is_empty():
        return pl.DataFrame(schema=RECORDS)
    marks = stored.select(*PAIR, pl.col("streamed").fill_null(False))
    records = to_records(stored).join(marks, on=PAIR)
    moves = pl.any_horizontal(pl.col(end) != new for end, new in ends.items())
    rewrite(tx, edge_type, stored, as_records(records.remove(moves)))
    moved = records.filter(moves).with_columns(**ends)
    for (streamed,), rows in moved.group_by("streamed"):
        with tx.as_streamed(streamed):
            write_edges(tx, edge_type, rows)
    return as_records(moved)


def read_edges(tx: Transaction, edge_type: str, end: str, keys: list[str]) -> pl.DataFrame:
    """The STORED rows of the edges whose `end`, "src" or "dst", has one of `keys`."""
    src, dst = ENDS[edge_type]
    node, label = ("a", src) if end == "src" else ("b", dst)
    query = f"""
        UNWIND $keys AS key MATCH ({node}:{label} {{{KEYS[label]}: key}})
        WITH {node} SKIP 0 MATCH (a)-[r:{edge_type}]->(b)
        RETURN collect({stored_row(edge_type, f"a.{KEYS[src]}", f"b.{KEYS[dst]}")})
    """
    return pl.DataFrame(tx.single(query, keys=keys)[0], schema=STORED, orient="row")


def stored_row(edge_type: str, src: str, dst: str) -> str:
    """Cypher for the relationship `r` as a row of STORED."""
    notes = "r.client, r.details" if edge_type == "RETWEETED" else "null, null"
    return f"""[id(r), r.streamed, {src}, {dst}, {millis("r.at")}, {flag_of(edge_type, "r")},
        r.records, r.record_times, {notes}]"""


def _end_columns(end: str) -> dict[str, str]:
    return {"key": end, "node": f"{end}_node", "new": f"{end}_new"}


def _stored(tx: Transaction, edge_type: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """The STORED rows of the edges between `pairs`. Targets without such edges are skipped."""
    if pairs.is_empty():
        return pl.DataFrame(schema=STORED)
    groups = pairs.with_row_index("row").group_by("dst_node").agg("src_node", "row")
    query = f"""
        UNWIND range(0, size($dst) - 1) AS i MATCH (b) WHERE id(b) = $dst[i]
        WITH i, b WHERE COUNT {{ (b)<-[:{edge_type}]-() }} > 0
        UNWIND range(0, size($src[i]) - 1) AS j MATCH (a) WHERE id(a) = $src[i][j]
        WITH i, j, a, b SKIP 0 MATCH (a)-[r:{edge_type}]->(b)
        RETURN collect({stored_row(edge_type, "i", "j")})
    """
    rows = tx.single(query, dst=groups["dst_node"].to_list(), src=groups["src_node"].to_list())[0]
    stored = pl.DataFrame(rows, schema={**STORED, "src": pl.Int64, "dst": pl.Int64}, orient="row")
    starts = groups["row"].list.len().cum_sum().shift(1, fill_value=0).cast(pl.Int64)
    row = groups["row"].explode().gather(starts.gather(stored["src"]) + stored["dst"])
    return stored.with_columns(pairs["src"].gather(row), pairs["dst"].gather(row))


def _create(tx: Transaction, edge_type: str, edges: pl.DataFrame) -> None:
    if edges.is_empty():
        return
    values, entries = _parameters(edge_type, edges, keep_nulls=False)
    if tx.streamed and edge_type in TIMED_EDGES:  # The others expire with their tweet.
        entries.append("streamed: true")
    query = f"""
        UNWIND range(0, size($src) - 1) AS i
        MATCH (a) WHERE id(a) = $src[i] MATCH (b) WHERE id(b) = $dst[i]
        CREATE (a)-[:{edge_type} {{{", ".join(entries)}}}]->(b)
    """
    tx.single(query, src=edges["src_node"].to_list(), dst=edges["dst_node"].to_list(), **values)
    tx.log_edges(edge_type, edges)
    tx.effects.added.append((edge_type, edges.select(PAIR)))


def _parameters(
    edge_type: str, edges: pl.DataFrame, *, keep_nulls: bool
) -> tuple[dict[str, list], list[str]]:
    """The edges' properties as parameter lists, and the map entries that read row `i` of them."""
    columns = properties(edge_type, edges)
    values = {c.name: c.to_list() for c in (columns if keep_nulls else filled(columns))}
    entries = (f"{name}: {moment('$at[i]') if name == 'at' else f'${name}[i]'}" for name in values)
    return values, list(entries)
