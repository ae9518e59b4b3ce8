"""Work out how the graph would differ without a source, from the batches alone.

The offline importer's `Merger` merges the rows twice, with the source and without. It is given only
the rows that share a user, tweet, hashtag or link with the source. All that the source can have
changed is then merged from all its rows, and the rest comes out alike both times.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import polars as pl

from graph.core.schema import ENDS, KEYS, TIMED_EDGES
from graph.ingest.batch import SCHEMAS, USER_COLUMNS, Batch
from graph.ingest.offline.csv_files import CsvFiles
from graph.ingest.offline.merging import Merger
from graph.ingest.sources import batches
from graph.ingest.sources.batches import STREAMED, TWEET_COLUMNS, WRITTEN_AT, File
from graph.ingest.writer.records import PAIR

# On each row, the folder of its source.
_SOURCE = "_source"
_CONTENT = ("tags", "links", "mentions")
_MAY_BE_STREAMED = ("User", "Tweet", *TIMED_EDGES)


@dataclass
class Difference:
    """The nodes of one label or the edges of one type that differ, as they are and will be.

    Both frames have the `keys` and then the stored properties, with times in epoch milliseconds.
    """

    keys: list[str]
    old: pl.DataFrame
    new: pl.DataFrame

    def gone(self) -> pl.DataFrame:
        return self.old.join(self.new, on=self.keys, how="anti")

    def added(self) -> pl.DataFrame:
        return self.new.join(self.old, on=self.keys, how="anti")

    def changed(self) -> pl.DataFrame:
        """The new rows of those that stay."""
        return self.new.join(self.old, on=self.keys, how="semi")


def without(folder: str, files: list[File], report: Callable[[str], None]) -> dict[str, Difference]:
    """By label and edge type, what changes if those of `files` that are in `folder` go."""
    report("Reading the sources")
    files = [file for file in files if file.table in SCHEMAS]
    own = Batch.concat(_rows(file) for file in files if file.folder == folder)
    is_related = _relations(own, files)
    others = Batch.concat(
        _rows(file, is_related[file.table]) for file in files if file.folder != folder
    )
    before = _merged(Batch.concat([own, others]), lambda: report("Merging with the source"))
    after = _merged(others, lambda: report("Merging without the source"))
    return {name: _difference(name, before[name], after[name]) for name in (*KEYS, *ENDS)}


def _rows(file: File, is_wanted: pl.Expr | bool = True) -> Batch:
    rows = file.read().filter(is_wanted).with_columns(pl.lit(file.folder).alias(_SOURCE))
    return Batch({file.table: rows} if rows.height else {})


def _relations(own: Batch, files: list[File]) -> dict[str, pl.Expr]:
    """For each table, a test for the rows that merge with something that `own` has a part in."""
    tweets = batches.named(own.tables.items(), "tweet").implode()
    authors = [
        file.read("id", "author_id").filter(pl.col("id").is_in(tweets))["author_id"]
        for file in files
        if file.table == "tweets"
    ]
    users = pl.concat([batches.named(own.tables.items(), "user"), *authors]).drop_nulls().unique()

    # A user is also named as `@handle`, and a handle stands for all who have held it.
    profiles = [f.read("id", "screen_name") for f in files if f.table == "users"]
    holders = pl.concat(
        rows.select("id", handle=_folded("screen_name")).drop_nulls()
        for rows in (Batch().table("users"), *profiles)
    )
    handles = pl.concat(
        [
            holders.filter(pl.col("id").is_in(users.implode()))["handle"],
            users.filter(users.str.starts_with("@")).str.slice(1),
            own.table("mentions").select(_folded("handle")).to_series().drop_nulls(),
        ]
    ).unique()
    holding = holders.filter(pl.col("handle").is_in(handles.implode()))["id"]
    users = pl.concat([users, holding, "@" + handles]).implode()

    tags = own.table("tags").select(_folded("tag")).to_series()
    more = {
        "tags": [_folded("tag").is_in(tags.implode())],
        "links": [pl.col("url").is_in(own.table("links")["url"].implode())],
        "mentions": [_folded("handle").is_in(handles.implode())],
    }
    return {
        table: pl.any_horizontal(
            *(pl.col(column).is_in(users) for column in USER_COLUMNS.get(table, ())),
            *(pl.col(column).is_in(tweets) for column in TWEET_COLUMNS.get(table, ())),
            *more.get(table, ()),
            False,
        )
        for table in SCHEMAS
    }


def _folded(column: str) -> pl.Expr:
    """The column case-folded, which Polars cannot do itself."""

    def fold(texts: pl.Series) -> pl.Series:
        return pl.Series([text and text.casefold() for text in texts.to_list()], dtype=pl.String)

    return pl.col(column).map_batches(fold, pl.String, is_elementwise=True)


class _Frames:
    """Takes the `Merger`'s nodes and edges in place of the importer's files."""

    def __init__(self) -> None:
        self.parts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add_nodes(self, label: str, rows: pl.DataFrame) -> pl.Series:
        self.parts[label].append(rows)
        return rows[KEYS[label]]

    def add_edges(self, edge_type: str, rows: pl.DataFrame) -> None:
        self.parts[edge_type].append(rows)

    def joined(self, name: str) -> pl.DataFrame:
        empty = pl.DataFrame(schema=dict.fromkeys(_keys(name), pl.String))
        rows = pl.concat([empty, *self.parts[name]], how="diagonal_relaxed")
        return rows.with_columns(pl.col(pl.Datetime).cast(pl.Int64))


def _keys(name: str) -> list[str]:
    return [KEYS[name]] if name in KEYS else PAIR


def _merged(batch: Batch, tick: Callable[[], None]) -> dict[str, pl.DataFrame]:
    """The graph that these rows give, by label and edge type."""
    frames = _Frames()
    with tempfile.TemporaryDirectory() as scratch:
        merger = Merger(Path(scratch, "sorted"))
        merger.add(_as_written(batch))
        merger.write(cast(CsvFiles, frames), tick)
    graph = {name: frames.joined(name) for name in (*KEYS, *ENDS)}
    if any(STREAMED in rows.columns for rows in batch.tables.values()):
        is_streamed = pl.coalesce(f"^{STREAMED}$", False)
        loaded = {
            table: rows.remove(is_streamed).drop(STREAMED, strict=False)
            for table, rows in batch.tables.items()
        }
        lasting = _merged(Batch(loaded), tick)
        for name in _MAY_BE_STREAMED:
            keys = _keys(name)
            marked = graph[name].select(keys).join(lasting[name], on=keys, how="anti")
            marked = marked.with_columns(pl.lit(True).alias(STREAMED))
            graph[name] = graph[name].join(marked, on=keys, how="left")
    return graph


def _as_written(batch: Batch) -> Batch:
    """The batch with its labels in order, less the rows that give a tweet a second author."""
    tables = dict(batch.tables)
    if "labels" in tables and tables["labels"].height:
        tables["labels"] = tables["labels"].sort(WRITTEN_AT, maintain_order=True)
    if "tweets" in tables:
        tweets = tables["tweets"].sort(_SOURCE, maintain_order=True)
        author = pl.when(~pl.col("author_id").str.starts_with("@")).then("author_id")
        is_disputed = (author != author.drop_nulls().first().over("id")).fill_null(False)
        tables["tweets"] = tweets.remove(is_disputed)
        refused = tweets.filter(is_disputed).join(tables["tweets"], on=["id", _SOURCE], how="anti")
        refused = refused.select(_SOURCE, tweet_id="id")
        for table in tables.keys() & _CONTENT:
            tables[table] = tables[table].join(refused, on=refused.columns, how="anti")
    return Batch(tables)


def _difference(name: str, before: pl.DataFrame, after: pl.DataFrame) -> Difference:
    both = pl.concat([before, after], how="diagonal_relaxed")
    both = both.with_columns(_differs=both.hash_rows().is_unique())
    old, new = (
        rows.filter("_differs").drop("_differs")
        for rows in (both.head(before.height), both.slice(before.height))
    )
    return Difference(_keys(name), old, new)
