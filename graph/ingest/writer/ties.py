"""Write ties: a TIED edge for each pair of users, kind and time, with the greatest weight seen."""

import polars as pl

from graph.core.schema import millis, moment
from graph.ingest.writer.transaction import Transaction

TIE = ["src", "dst", "kind", "at"]
_STORED = pl.Schema(
    {
        "edge": pl.Int64,
        "streamed": pl.Boolean,
        "src": pl.String,
        "dst": pl.String,
        "kind": pl.String,
        "at": pl.Int64,
        "weight": pl.Float64,
    }
)
_ROW = f"""[id(r), coalesce(r.streamed, false), startNode(r).id, endNode(r).id,
    toStringOrNull(r.kind), {millis("r.at")}, toFloatOrNull(r.weight)]"""


def distinct_ties(ties: pl.DataFrame) -> pl.DataFrame:
    """Merge rows of `rows.tie_rows` into one for each edge."""
    return ties.group_by(TIE).agg(pl.col("weight").max())


def write_ties(tx: Transaction, ties: pl.DataFrame) -> None:
    """Merge rows of `rows.tie_rows` into the graph, with stubs for missing users."""
    users = tx.resolve("User", pl.concat([ties["src"], ties["dst"]]))
    ties = distinct_ties(ties)
    for end in ("src", "dst"):
        ties = ties.join(
            users.select(pl.col("key").alias(end), pl.col("node").alias(f"{end}_node")), on=end
        )
    query = f"""
        UNWIND $pairs AS pair MATCH (a) WHERE id(a) = pair[0] MATCH (b) WHERE id(b) = pair[1]
        WITH a, b SKIP 0 MATCH (a)-[r:TIED]->(b) RETURN collect({_ROW})
    """
    stored = _read(tx, query, pairs=ties.select("src_node", "dst_node").unique().rows())
    ties = ties.join(stored, on=TIE, how="left", nulls_equal=True, suffix="_old")

    is_kept = pl.col("streamed") & (not tx.streamed)
    changed = ties.filter((pl.col("weight") > pl.col("weight_old")) | is_kept)
    update = "SET r.weight = $weight[i], r.streamed = CASE WHEN $streamed THEN r.streamed END"
    weights = changed.select("weight", "weight_old").max_horizontal().to_list()
    tx.for_edges(changed["edge"], update, weight=weights, streamed=tx.streamed)

    new = ties.filter(pl.col("edge").is_null())
    query = f"""
        UNWIND $rows AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1]
        CREATE (a)-[:TIED {{
            kind: row[2], weight: row[3], at: {moment("row[4]")}, streamed: $streamed
        }}]->(b)
    """
    rows = new.select("src_node", "dst_node", "kind", "weight", "at").rows()
    tx.single(query, rows=rows, streamed=tx.streamed or None)
    tx.log_ties(pl.concat([changed["src"], new["src"]]))
    tx.effects.added.append(("ties", new.select("src", "dst", "kind")))


def move_ties(tx: Transaction, aliases: dict[str, str]) -> None:
    """Give the ties of the users who are the keys of `aliases` to those who are its values."""
    query = f"""
        UNWIND $users AS id MATCH (:User {{id: id}})-[r:TIED]-()
        WITH DISTINCT r WITH r, {_ROW} AS row DELETE r RETURN collect(row)
    """
    stored = _read(tx, query, users=list(aliases))
    tx.log_ties(stored["src"])
    moved = stored.with_columns(pl.col("src", "dst").replace(aliases))
    for (streamed,), ties in moved.group_by("streamed"):
        with tx.as_streamed(streamed):
            write_ties(tx, ties)


def _read(tx: Transaction, query: str, **parameters: list) -> pl.DataFrame:
    return pl.DataFrame(tx.single(query, **parameters)[0], _STORED, orient="row")
