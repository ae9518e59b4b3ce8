"""Work out how the graph would differ without a source, from the batches alone.

The offline importer's `Merger` merges the related rows twice, with the source and without.
"""

import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import polars as pl

from graph.core.schema import ENDS, KEYS, TIMED_EDGES
from graph.ingest.batch import SCHEMAS, TYPE_MARK, Batch
from graph.ingest.offline.csv_files import CsvFiles
from graph.ingest.offline.merging import Merger
from graph.ingest.sources.batches import STREAMED, WRITTEN_AT, File
from graph.ingest.sources.handles import holdings
from graph.ingest.sources.related import SOURCE, split
from graph.ingest.writer import identity
from graph.ingest.writer.records import PAIR
from graph.ingest.writer.ties import TIE
from graph.ingest.writer.tweets import first_author

# For each label and edge type, the columns that tell its nodes or edges apart.
_KEYS = {**{label: [key] for label, key in KEYS.items()}, **dict.fromkeys(ENDS, PAIR), "TIED": TIE}
_CONTENT = ("tags", "links", "mentions")
_MAY_BE_STREAMED = ("User", "Tweet", *TIMED_EDGES)


@dataclass
class Difference:
    """The nodes of one label or the edges of one type that differ, as they are and will be.

    Both frames have the `keys` and then the stored properties, with times in epoch milliseconds.
    An own column's name is followed by TYPE_MARK and its type.
    """

    keys: list[str]
    old: pl.DataFrame
    new: pl.DataFrame

    def gone(self) -> pl.DataFrame:
        return self.old.join(self.new, on=self.keys, how="anti", nulls_equal=True)

    def added(self) -> pl.DataFrame:
        return self.new.join(self.old, on=self.keys, how="anti", nulls_equal=True)

    def changed(self) -> pl.DataFrame:
        """The new rows of those that stay."""
        return self.new.join(self.old, on=self.keys, how="semi", nulls_equal=True)


def without(folder: str, files: list[File], report: Callable[[str], None]) -> dict[str, Difference]:
    """By label and edge type, what changes if those of `files` that are in `folder` go."""
    report("Reading the sources")
    own, others = split([file for file in files if file.table in SCHEMAS], folder)
    before = _merged(Batch.concat([own, others]), lambda: report("Merging with the source"))
    after = _merged(others, lambda: report("Merging without the source"))
    return {name: _difference(keys, before[name], after[name]) for name, keys in _KEYS.items()}


class _Frames:
    """Takes the `Merger`'s nodes and edges in place of the importer's files."""

    def __init__(self) -> None:
        self.parts: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add_nodes(self, label: str, rows: pl.DataFrame) -> pl.Series:
        own = rows["own_columns"].explode().drop_nulls().unique() if "own_columns" in rows else ()
        typed = {name: f"{name}{TYPE_MARK}{rows.schema[name]}" for name in own}
        self.parts[label].append(rows.rename(typed))
        return rows[KEYS[label]]

    def add_edges(self, edge_type: str, rows: pl.DataFrame) -> None:
        self.parts[edge_type].append(rows)

    def joined(self, name: str) -> pl.DataFrame:
        keys = {key: pl.Int64 if key == "at" else pl.String for key in _KEYS[name]}
        parts = (rows.cast({pl.Datetime: pl.Int64}) for rows in self.parts[name])
        return pl.concat([pl.DataFrame(schema=keys), *parts], how="diagonal_relaxed")


def _merged(batch: Batch, tick: Callable[[], None]) -> dict[str, pl.DataFrame]:
    """The graph that these rows give, by label and edge type."""
    frames = _Frames()
    with tempfile.TemporaryDirectory() as scratch:
        merger = Merger(Path(scratch, "sorted"), buckets=1)  # The rows are in memory anyway.
        merger.add(_as_written(batch))
        merger.write(cast(CsvFiles, frames), tick)
    graph = {name: frames.joined(name) for name in _KEYS}
    if any(STREAMED in rows.columns for rows in batch.tables.values()):
        is_streamed = pl.coalesce(f"^{STREAMED}$", False)
        loaded = {
            table: rows.remove(is_streamed).drop(STREAMED, strict=False)
            for table, rows in batch.tables.items()
        }
        lasting = _merged(Batch(loaded), tick)
        for name in _MAY_BE_STREAMED:
            keys = _KEYS[name]
            marked = graph[name].select(keys).join(lasting[name], on=keys, how="anti")
            marked = marked.with_columns(pl.lit(True).alias(STREAMED))
            graph[name] = graph[name].join(marked, on=keys, how="left")
    return graph


def _as_written(batch: Batch) -> Batch:
    """The batch with its labels in order, less the rows that give a tweet a second author."""
    tables = dict(batch.tables)
    if "labels" in tables:
        tables["labels"] = tables["labels"].sort(WRITTEN_AT, maintain_order=True)
    if "tweets" not in tables:
        return Batch(tables)
    tweets = tables["tweets"].sort(SOURCE, maintain_order=True).with_row_index("_row")
    # Real ids are settled first, since the posts that they keep show whose a handle is.
    real_author = pl.when(~identity.is_handle("author_id")).then("author_id")
    tables["tweets"] = accepted = tweets.remove(real_author != first_author(real_author))
    aliases = identity.aliases_of(holdings(Batch(tables)))
    shared = identity.shared_posts(accepted.select("id", "author_id"))
    merged = identity.renamed(Batch({"tweets": accepted}), aliases, shared).tables["tweets"]
    is_disputed = pl.col("author_id") != first_author(pl.col("author_id"))
    tables["tweets"] = accepted.remove(merged.select(is_disputed).to_series())

    refused = tweets.join(tables["tweets"], on="_row", how="anti")
    unwritten = refused.join(tables["tweets"], on=["id", SOURCE], how="anti")
    unwritten = unwritten.select(SOURCE, tweet_id="id")
    for table in tables.keys() & _CONTENT:
        tables[table] = tables[table].join(unwritten, on=unwritten.columns, how="anti")
    # The writer adds a handle's user before it looks at the tweet.
    handle_only = identity.handle_only_ids(Batch({"tweets": refused}))
    return Batch.concat([Batch(tables), identity.implied_profiles(handle_only, shared.clear())])


def _difference(keys: list[str], before: pl.DataFrame, after: pl.DataFrame) -> Difference:
    both = pl.concat([before, after], how="diagonal_relaxed")
    differs, count = both.hash_rows().is_unique(), before.height
    old, new = both[:count].filter(differs[:count]), both[count:].filter(differs[count:])
    return Difference(keys, old, new)
