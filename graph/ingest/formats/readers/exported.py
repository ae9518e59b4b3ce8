"""The tables as `export` writes them, with the extra columns that make a lossless copy."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from graph.core.clock import iso
from graph.core.errors import Problem
from graph.core.schema import UNDATED
from graph.ingest.batch import FEATURE_PREFIX, OWN_PREFIX, SCHEMAS, TYPE_MARK, USER_COLUMNS
from graph.ingest.fields import FIELDS, HISTORY, MISSING, TIMELESS
from graph.ingest.formats import entities
from graph.ingest.formats.readers.own_tables import LAYOUTS
from graph.ingest.formats.reading import Reading, TableFormat, Tables
from graph.ingest.formats.tabular import Table, without_markers
from graph.ingest.formats.text import FAULT, LINE, LOSSES

# Only exported tables have this column: as JSON, the row's texts that a load would tidy.
MARK = "flockgraph_export"

# The types of the user's own columns. A row's `own_columns` lists those that it has as NAME:TYPE.
OWN_TYPES = {"STRING": pl.String, "INTEGER": pl.Int64, "FLOAT": pl.Float64, "BOOLEAN": pl.Boolean}

_LISTS = {
    **dict.fromkeys(("tokens", "history", "record_times"), pl.List(pl.Int64)),
    **dict.fromkeys(
        ("hashtags", "links", "domains", "mentions", "handles", "records", "own_columns"),
        pl.List(pl.String),
    ),
}


def marked(frame: pl.DataFrame) -> pl.DataFrame:
    """Add the column MARK: as JSON, the exact text of each cell that a load would change."""
    texts = frame.select(pl.col(pl.String))
    exact: dict[int, dict[str, str]] = {}
    for column in (column for column in texts if column.count()):
        for row in column.ne_missing(_tidied(column)).arg_true():
            exact.setdefault(row, {})[column.name] = column[row]
    marks = [json.dumps(exact[row]) if row in exact else None for row in range(frame.height)]
    return frame.with_columns(pl.Series(MARK, marks, pl.String))


def without_losses(column: pl.Series) -> pl.Series:
    """Replace the marks of `text.LOSSES`, which would get their row rejected in a text file."""
    return column.str.replace_many(list(LOSSES), ["\ufffd"])


def matches(name: str, table: Table) -> bool:
    required = USER_COLUMNS[name] if name == "ties" else LAYOUTS[name].required
    return table.has(MARK, *required)


def read(
    name: str, table: Table, frames: Iterator[pl.DataFrame], reading: Reading
) -> Iterator[Tables]:
    absent = {*SCHEMAS[name], *_LISTS, "field_times"}.difference(table.columns)
    for frame in frames:
        if not reading.source.head.startswith(b"PAR1"):
            # In CSV, an apostrophe guards each cell that starts a formula or with an apostrophe.
            frame = frame.with_columns(pl.col(table.columns).str.strip_prefix("'"))
        frame = frame.with_columns(pl.lit(None, pl.String).alias(column) for column in absent)
        try:
            frame = _with_exact_texts(frame, table.columns).with_columns(
                pl.col(column).str.json_decode(kind) for column, kind in _LISTS.items()
            )
            tables = _READERS[name](_with_own_columns(frame, table))
        except (pl.exceptions.PolarsError, ValueError, TypeError, OverflowError) as error:
            raise Problem(
                "One of its columns of JSON, such as hashtags or history, was changed; "
                f"export it again, or remove the column {MARK} to load only the plain columns."
            ) from error
        if name == "tweets" and "hashtags" in absent:
            tables |= entities.find(frame)
        yield {name: _schema_columns(name, rows) for name, rows in tables.items()}


def _tidied(column: pl.Series) -> pl.Series:
    """The texts as loading a table may change them: trimmed, normalised, and null for "NA"."""
    if column.str.contains("^ | $|[^ -~]").any():
        column = without_losses(column).str.replace_all("\r\n?", "\n").str.normalize("NFC")
        column = column.str.replace_all(r"^[\s\x00\ufeff]+|[\s\x00\ufeff]+$", "")
    return without_markers(column.set(column == "", None).to_frame()).to_series()


def _with_exact_texts(frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Put back the texts in MARK, except in cells that someone has edited since."""
    exact = frame[MARK].str.json_decode(pl.Struct(dict.fromkeys(columns, pl.String)))
    return frame.with_columns(
        pl.when(_tidied(cells).eq_missing(_tidied(frame[cells.name])))
        .then(cells)
        .fill_null(pl.col(cells.name))
        for cells in exact.struct.unnest()
        if cells.count()
    )


def _with_own_columns(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """Add a column of a batch for each own column and each type that its values have."""
    labels = (label.removeprefix("'") for label in table.labels)
    cells, own = dict(zip(labels, table.columns, strict=True)), {}
    for entry in frame["own_columns"].explode().drop_nulls().unique():
        name, _, kind = entry.rpartition(":")
        if name in cells and kind in OWN_TYPES:
            has_it = pl.col("own_columns").list.contains(entry)
            value: pl.Expr = pl.when(has_it).then(cells[name])
            if kind == "BOOLEAN":
                value = value.str.to_lowercase() == "true"
            own[f"{OWN_PREFIX}{name}{TYPE_MARK}{kind}"] = value.cast(OWN_TYPES[kind], strict=False)
    return frame.with_columns(**own)


def _schema_columns(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    known = {LINE, FAULT, *SCHEMAS[name]}
    return rows.select(
        c
        for c in rows.columns
        if c in known or TYPE_MARK in c or (name == "users" and c.startswith(FEATURE_PREFIX))
    )


def _users(frame: pl.DataFrame) -> Tables:
    # Undated and in capitals, a former handle never outranks the present one.
    former = _items(frame, "handles").select(
        LINE, id="tweet_id", screen_name=pl.col("handles").str.to_uppercase()
    )
    present = frame.select(LINE, present=pl.col("screen_name").str.to_uppercase())
    former = former.join(present, left_on=[LINE, "screen_name"], right_on=pl.all(), how="anti")
    return {"users": pl.concat([_observations("User", frame), former], how="diagonal")}


def _tweets(frame: pl.DataFrame) -> Tables:
    mentions = [
        _items(frame, "mentions").rename({"mentions": "user_id"}),
        _items(frame, "handles").rename({"handles": "handle"}),
    ]
    return {
        "tweets": _observations("Tweet", frame),
        "tags": _items(frame, "hashtags").rename({"hashtags": "tag"}),
        "links": _items(frame, "links", "domains").rename({"links": "url", "domains": "domain"}),
        "mentions": pl.concat(mentions, how="diagonal"),
    }


def _items(frame: pl.DataFrame, *lists: str) -> pl.DataFrame:
    """A row for each item of these list columns, with its row's `id` as `tweet_id`."""
    rows = frame.select(LINE, *lists, tweet_id="id").drop_nulls(lists[0])
    return rows.explode(*lists).drop_nulls(lists[0])


def _edges(name: str, frame: pl.DataFrame) -> Tables:
    """A row for each record behind an edge; see `graph.ingest.writer.records`."""
    several = pl.col("record_times").is_not_null()
    single = frame.filter(~several).with_columns(record=pl.col("records").list.first())
    places = pl.int_ranges(pl.col("record_times").list.len())
    rest = frame.filter(several).with_columns(place=places).explode("record_times", "place")
    rest = rest.drop_nulls("place").with_columns(
        record=pl.col("records").list.get("place", null_on_oob=True)
    )
    times = pl.Series("at", map(_time, rest["record_times"]), pl.String)
    return {
        name: pl.concat(_schema_columns(name, rows) for rows in (single, rest.with_columns(times)))
    }


def _observations(label: str, frame: pl.DataFrame) -> pl.DataFrame:
    """One row for each observation of a node, with its values; see `graph.ingest.fields`."""
    several = pl.any_horizontal(pl.col("field_times", "history").is_not_null())
    rows = [
        row
        for node in frame.filter(several).iter_rows(named=True)
        for row in _split_observations(label, node)
    ]
    return pl.concat([frame.filter(~several), pl.DataFrame(rows, frame.schema)])


def _split_observations(label: str, node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    older = dict(json.loads(node["field_times"] or "{}"))
    timed = [n for n in node if n in FIELDS[label] - TIMELESS or n.startswith(FEATURE_PREFIX)]
    own = {n: n.removeprefix(OWN_PREFIX).partition(TYPE_MARK)[0] for n in node if TYPE_MARK in n}
    timed += own
    blank = node | dict.fromkeys(timed) | dict.fromkeys(_LISTS)
    for at in {None, *older.values()}:
        row = blank | {name: node[name] for name in timed if older.get(own.get(name, name)) == at}
        yield row if at is None else row | {"observed_at": _time(at)}
    history, width = node["history"] or [], len(HISTORY[label]) + 1
    for first in range(0, len(history), width):
        at, *values = history[first : first + width]
        counts = zip(HISTORY[label], values, strict=True)
        yield blank | {"observed_at": _time(at)} | {n: str(v) for n, v in counts if v != MISSING}


def _time(millis: int) -> str | None:
    return None if millis == UNDATED else iso(millis)


_READERS: dict[str, Callable[[pl.DataFrame], Tables]] = {
    "engagements": partial(_edges, "engagements"),
    "follows": partial(_edges, "follows"),
    "tweets": _tweets,
    "labels": lambda frame: {"labels": frame},
    "ties": lambda frame: {"ties": frame},
    "users": _users,
}
# Before the plain tables, and users last, as they need only `id`.
FORMATS = [
    TableFormat(f"{name} table", partial(matches, name), partial(read, name), rank)
    for rank, name in enumerate(_READERS, -len(_READERS))
]
