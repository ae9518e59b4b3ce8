"""How the records behind an edge merge, so that adding and deleting them commute.

A record is `src`, `dst`, `record` (its id), `at` (epoch milliseconds) and `flag`. All records of
a pair without an id count as one, which no delete can name. An edge has the earliest time, its
ids in `records` and, with more than one record, their times in `record_times`: in the order of
`records`, then that of the record without an id.
"""

import polars as pl

from graph.core.schema import FLAGS, UNDATED
from graph.ingest.batch import repeated

PAIR = ["src", "dst"]
RECORDS = pl.Schema(
    {
        "src": pl.String(),
        "dst": pl.String(),
        "record": pl.String(),
        "at": pl.Int64(),
        "flag": pl.Int8(),
    }
)
EDGES = pl.Schema(
    {
        "src": pl.String(),
        "dst": pl.String(),
        "at": pl.Int64(),
        "flag": pl.Int8(),
        "records": pl.List(pl.String),
        "record_times": pl.List(pl.Int64),
    }
)


def as_records(rows: pl.DataFrame) -> pl.DataFrame:
    """Give rows that have at least `src` and `dst` all the columns of RECORDS."""
    absent = {name: pl.lit(None) for name in RECORDS if name not in rows.columns}
    rows = rows.with_columns(**absent).select(RECORDS.names()).cast(RECORDS)
    return rows.with_columns(pl.col("flag").fill_null(0))


def to_edges(records: pl.DataFrame) -> pl.DataFrame:
    """Merge rows of RECORDS into rows of EDGES, one for each pair."""
    # Most pairs come once, and need no sorting.
    is_repeated = repeated(records.select(PAIR).hash_rows())
    repeats = records.filter(is_repeated).sort(
        ["at", "flag"], descending=[False, True], nulls_last=True
    )
    earliest = pl.concat(
        [records.filter(~is_repeated), repeats.unique([*PAIR, "record"], keep="first")]
    )
    if earliest["record"].null_count() == earliest.height:
        lists = (pl.lit(None, EDGES[name]).alias(name) for name in ("records", "record_times"))
        return earliest.with_columns(lists).select(EDGES.names())
    record = pl.col("record")
    return (
        earliest.sort("record", nulls_last=True)
        .group_by(PAIR)
        .agg(
            pl.col("at").min(),
            pl.col("flag").filter(record.is_null()).sum().cast(pl.Int8),
            records=record.drop_nulls(),
            record_times=pl.col("at").fill_null(UNDATED),
        )
        .with_columns(
            pl.when(pl.col("records").list.len() > 0).then("records"),
            pl.when(pl.col("record_times").list.len() > 1).then("record_times"),
        )
    )


def to_records(edges: pl.DataFrame) -> pl.DataFrame:
    """The inverse of `to_edges`."""
    several = pl.col("record_times").is_not_null()
    single = edges.filter(~several).with_columns(record=pl.col("records").list.first())
    rest = (
        edges.filter(several)
        .with_columns(place=pl.int_ranges(pl.col("record_times").list.len()))
        .explode("record_times", "place")
        .with_columns(
            record=pl.col("records").list.get("place", null_on_oob=True),
            at=pl.col("record_times").replace(UNDATED, None),
        )
    )
    return pl.concat([as_records(single), as_records(rest)])


def properties(edge_type: str, edges: pl.DataFrame) -> pl.DataFrame:
    """The properties that Neo4j stores for rows of EDGES, with `at` still in milliseconds."""
    stored = edges.select("at", "records", "record_times")
    if edge_type not in FLAGS:
        return stored
    name, codes = FLAGS[edge_type]
    by_code = {code: value for value, code in codes.items()}
    return stored.with_columns(edges["flag"].replace_strict(by_code, default=None).alias(name))
