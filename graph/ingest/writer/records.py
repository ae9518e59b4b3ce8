"""How the records behind an edge merge, so that adding and deleting them commute.

A record is `src`, `dst`, `record` (its id), `at` (epoch milliseconds) and `flag`. All records of
a pair without an id count as one, which no delete can name. An edge has the earliest time, its
ids in `records` and, with more than one record, their times in `record_times`: in the order of
`records`, then that of the record without an id.

A retweet's record may have a `client` and, if it was a repost, the id of its `wording`. The edge
has the first client by name. Where that does not tell all, `details` has each record as JSON.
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
        "client": pl.String(),
        "wording": pl.String(),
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
        "client": pl.String(),
        "details": pl.List(pl.String),
    }
)
_DETAIL = pl.Struct({name: RECORDS[name] for name in ("record", "at", "client", "wording")})


def as_records(rows: pl.DataFrame) -> pl.DataFrame:
    """Give rows that have at least `src` and `dst` all the columns of RECORDS."""
    absent = {name: pl.lit(None) for name in RECORDS if name not in rows.columns}
    rows = rows.with_columns(**absent).select(RECORDS.names()).cast(RECORDS)
    return rows.with_columns(pl.col("flag").fill_null(0))


def to_edges(records: pl.DataFrame) -> pl.DataFrame:
    """Merge rows of RECORDS into rows of EDGES, one for each pair."""
    edges = _timed(records)
    if not (records["client"].count() or records["wording"].count()):
        return edges.hstack(_nulls(edges.height, "client", "details"))
    noted = records.filter(pl.any_horizontal(pl.col("client", "wording").is_not_null()))
    notes = (
        records.join(noted, on=PAIR, how="semi")
        .group_by(*PAIR, "record", "wording")
        .agg(pl.col("at", "client").min())
        .sort("record", "wording")
        .with_columns(details=pl.struct(*_DETAIL.to_schema()).struct.json_encode())
        .group_by(PAIR)
        .agg(pl.col("client").min(), "details", pl.col("wording").count())
    )
    is_needed = (pl.col("wording") > 0) | (pl.col("details").list.len() > 1)
    notes = notes.select(*PAIR, "client", pl.when(is_needed).then("details"))
    return edges.join(notes, on=PAIR, how="left")


def _timed(records: pl.DataFrame) -> pl.DataFrame:
    """As `to_edges`, but without `client` and `details`."""
    # Most pairs come once, and need no sorting.
    is_repeated = repeated(records.select(PAIR).hash_rows())
    repeats = records.filter(is_repeated).sort(
        ["at", "flag"], descending=[False, True], nulls_last=True
    )
    earliest = pl.concat(
        [records.filter(~is_repeated), repeats.unique([*PAIR, "record"], keep="first")]
    )
    if earliest["record"].null_count() == earliest.height:
        return earliest.select(
            *PAIR, "at", "flag", *_nulls(earliest.height, "records", "record_times")
        )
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


def _nulls(rows: int, *names: str) -> list[pl.Series]:
    return [pl.Series(name, dtype=EDGES[name]).clear(rows) for name in names]


def to_records(edges: pl.DataFrame) -> pl.DataFrame:
    """The inverse of `to_edges`."""
    if edges["details"].count():
        details = edges.drop_nulls("details").select(*PAIR, "details").explode("details")
        details = details.with_columns(pl.col("details").str.json_decode(_DETAIL))
        others = edges.filter(pl.col("details").is_null())
        return pl.concat([as_records(details.unnest("details")), to_records(others)])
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
    stored = edges.select("at", "records", "record_times", "client", "details")
    if edge_type not in FLAGS:
        return stored
    name, codes = FLAGS[edge_type]
    by_code = {code: value for value, code in codes.items()}
    return stored.with_columns(edges["flag"].replace_strict(by_code, default=None).alias(name))
