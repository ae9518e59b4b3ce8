"""Merge batches into one node a key and one edge a pair, by the writer's rules.

Rows wait on disk. Memory holds a part of them at a time, and each node's key.
"""

from collections.abc import Callable, Iterator
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

import polars as pl

from graph.core.schema import ENDS, KEYS
from graph.ingest.batch import TIME, Batch, ColumnSet
from graph.ingest.fields import TIMES, merge
from graph.ingest.offline.buckets import Buckets
from graph.ingest.offline.csv_files import CsvFiles, NotImportable
from graph.ingest.writer import rows
from graph.ingest.writer.records import as_records, properties, to_edges

# Nodes that are Python objects at one time.
SLICE = 50_000


class Merger:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.observed = {label: Buckets(folder / label, "id") for label in KEYS}
        self.records = {name: Buckets(folder / name, "dst") for name in ENDS}
        self.labels = [rows.table(Batch(), "labels")]
        # Each user's handles, as `src` and `dst`.
        self.handles = [rows.casefolded_pairs(rows.table(Batch(), "users"), "id", "screen_name")]
        self.keys = {label: ColumnSet(pl.String) for label in KEYS}

    def add(self, batch: Batch) -> None:
        users, tweets, tags, links, mentions, labels = (
            rows.table(batch, name)
            for name in ("users", "tweets", "tags", "links", "mentions", "labels")
        )
        self.observed["User"].add(users)
        self.observed["Tweet"].add(rows.observed_tweets(tweets))
        self.observed["Link"].add(links.select("domain", id="url").unique())
        self.keys["Tweet"].add(tweets["id"])
        self.keys["User"].add(labels["user_id"])
        self.labels.append(labels)
        self.handles.append(rows.casefolded_pairs(users, "id", "screen_name").unique())
        for edge_type, edge_rows in (
            ("POSTED", tweets.select(src="author_id", dst="id").drop_nulls()),
            ("LINKS_TO", links.select(src="tweet_id", dst="url")),
            ("NAMES", rows.handle_mentions(mentions)),
            *rows.reply_and_quote_edges(tweets),
            *rows.row_edges(batch, tags, mentions),
        ):
            self._add_edges(edge_type, edge_rows)

    def write(self, files: CsvFiles, tick: Callable[[], None]) -> None:
        """Write all nodes and then all edges to `files`, calling `tick` before each part."""
        handles = pl.concat(self.handles).unique()
        self._add_edges("HAD_HANDLE", handles.filter(pl.col("src").is_duplicated()))
        for named in self.records["NAMES"].parts():
            holders = named.join(handles, on="dst", suffix="_user")
            self._add_edges("MENTIONS", holders.select("src", dst="src_user"))

        numbers, labelled = {}, rows.last_labels(pl.concat(self.labels)).rename({"user_id": "id"})
        for label, key in KEYS.items():
            parts = []
            for nodes in self._nodes(label):
                tick()
                if label == "User" and labelled.height:
                    nodes = nodes.join(labelled, on="id", how="left", maintain_order="left")
                added = files.add_nodes(label, nodes.rename({"id": key}))
                parts.append(pl.DataFrame({"key": nodes["id"], "node": added}))
            numbers[label] = pl.concat(parts, rechunk=True)

        for edge_type, labels in ENDS.items():
            for part in self.records[edge_type].parts():
                tick()
                records = as_records(part)
                for end, label in zip(("src", "dst"), labels, strict=True):
                    records = records.join(numbers[label], left_on=end, right_on="key")
                    records = records.drop(end).rename({"node": end})
                # A tweet's edges lie side by side, as the writer leaves them.
                edges = to_edges(records).sort("dst", "src")
                if edge_type == "POSTED" and edges["dst"].n_unique() < edges.height:
                    raise NotImportable  # The writer refuses a second author, and names its line.
                stored = properties(edge_type, edges).with_columns(pl.col("at").cast(TIME))
                files.add_edges(edge_type, stored.hstack(edges.select("src", "dst")))

    def _add_edges(self, edge_type: str, edge_rows: pl.DataFrame) -> None:
        if edge_rows.height:
            records = as_records(edge_rows)
            self.records[edge_type].add(records)
            for end, label in zip(("src", "dst"), ENDS[edge_type], strict=True):
                self.keys[label].add(records[end])

    def _nodes(self, label: str) -> Iterator[pl.DataFrame]:
        """Frames of `id` and the other properties: the observed nodes, and then the stubs."""
        done = [pl.DataFrame(schema={"id": pl.String})]
        for part in self.observed[label].parts():
            done.append(part.select("id").unique())
            yield from _merged(label, part)
        named = self.keys[label].distinct().to_frame("id")
        yield named.join(pl.concat(done), on="id", how="anti").sort("id")


def _merged(label: str, observations: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield frames of nodes, each merged from all its `observations` (rows with an `id`)."""
    grouped = groupby(observations.sort("id").iter_rows(named=True), itemgetter("id"))
    nodes = (merge(label, {}, group) | {"id": key} for key, group in grouped)
    schema = dict(observations.schema)
    schema.update(handle=pl.String(), field_times=pl.String())
    schema.update(history=pl.List(pl.Int64), observed_at=pl.Int64())
    while part := list(islice(nodes, SLICE)):
        frame = pl.DataFrame(part, schema)
        yield frame.with_columns(pl.col(name).cast(TIME) for name in TIMES if name in schema)
