"""Merge batches into one node a key and one edge a pair, by the writer's rules.

Rows wait on disk. Memory holds a part of them at a time, each node's key, and the reposts' texts.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path

import polars as pl

from graph.core.schema import ENDS, KEYS, STAND_IN
from graph.ingest.batch import TIME, USER_COLUMNS, Batch, ColumnSet, filled
from graph.ingest.fields import OWN, TIMES, merge
from graph.ingest.labels import ID_COLUMNS, by_node
from graph.ingest.labels import merge as merge_labels
from graph.ingest.offline.buckets import BUCKETS, Buckets
from graph.ingest.offline.csv_files import CsvFiles, NotImportable
from graph.ingest.writer import identity, rows, wordings
from graph.ingest.writer.records import as_records, properties, to_edges
from graph.ingest.writer.ties import distinct_ties

# Nodes that are Python objects at one time.
SLICE = 50_000
# The keys of the nodes that rows observe or refer to.
_MERGED = {label: key for label, key in KEYS.items() if label != "Wording"}


class Merger:
    def __init__(self, folder: Path, buckets: int = BUCKETS) -> None:
        folder.mkdir()
        self.folder = folder
        self.observed = {label: Buckets(folder / label, "id", buckets) for label in _MERGED}
        self.ties, self.reposts = (
            Buckets(folder / "ties", "dst", buckets),
            Buckets(folder / "reposts", "text", buckets),
        )
        # The table and file of rows that name a user by handle, and so wait until all is added.
        self.waiting: list[tuple[str, Path]] = []
        self.records = {name: Buckets(folder / name, "dst", buckets) for name in ENDS}
        self.labels = [rows.table(Batch(), "labels")]
        # Each user's handles, as `src` and `dst`.
        self.handles = [rows.casefolded_pairs(rows.table(Batch(), "users"), "id", "screen_name")]
        self.keys = {label: ColumnSet(pl.String) for label in _MERGED}

    def add(self, batch: Batch) -> None:
        tables = dict(batch.tables)
        for name in USER_COLUMNS.keys() & tables if len(identity.handle_only_ids(batch)) else ():
            table = batch.table(name)
            waits = pl.any_horizontal(map(identity.is_handle, USER_COLUMNS[name]))
            self.waiting.append((name, self.folder / f"waiting-{len(self.waiting)}"))
            table.filter(waits).write_ipc(self.waiting[-1][1], compression="lz4")
            tables[name] = table.remove(waits)
        self._add(Batch(tables))

    def _add(self, batch: Batch) -> None:
        users, tweets, tags, links, mentions, labels = (
            rows.table(batch, name)
            for name in ("users", "tweets", "tags", "links", "mentions", "labels")
        )
        self.observed["User"].add(users)
        self.observed["Tweet"].add(rows.observed_tweets(tweets))
        self.observed["Link"].add(links.select("domain", id="url").unique())
        self.keys["Tweet"].add(tweets["id"])
        for label, column in ID_COLUMNS.items():
            self.keys[label].add(labels[column].drop_nulls())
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
        if not batch.tables.keys() & {"reposts", "ties"}:
            return
        ties, reposts = rows.tie_rows(batch), rows.repost_rows(batch)
        self.ties.add(ties)
        self.reposts.add(reposts)
        for ids in (ties["src"], ties["dst"], reposts["user_id"], reposts["author_id"]):
            self.keys["User"].add(ids.drop_nulls())

    def write(self, files: CsvFiles, tick: Callable[[], None]) -> None:
        """Write all nodes and then all edges to `files`, calling `tick` before each part."""
        self._add_waiting(tick)
        files.add_nodes("Wording", self._add_reposts(tick))
        handles = pl.concat(self.handles).unique()
        self._add_edges("HAD_HANDLE", handles.filter(pl.col("src").is_duplicated()))
        for named in self.records["NAMES"].parts():
            holders = named.join(handles, on="dst", suffix="_user")
            self._add_edges("MENTIONS", holders.select("src", dst="src_user"))

        numbers = {}
        for label, key in _MERGED.items():
            parts, labelled = [], _labelled(label, pl.concat(self.labels))
            for nodes in self._nodes(label):
                tick()
                if labelled.height:
                    nodes = nodes.join(labelled, on="id", how="left", maintain_order="left")
                added = files.add_nodes(label, nodes.rename({"id": key}))
                parts.append(pl.DataFrame({"key": nodes["id"], "node": added}))
            numbers[label] = pl.concat(parts, rechunk=True)

        for edge_type, labels in ENDS.items():
            for part in self.records[edge_type].parts():
                tick()
                records = _numbered(as_records(part), *(numbers[label] for label in labels))
                # A tweet's edges lie side by side, as the writer leaves them.
                edges = to_edges(records).sort("dst", "src")
                if edge_type == "POSTED" and edges["dst"].n_unique() < edges.height:
                    raise NotImportable  # The writer refuses a second author, and names its line.
                stored = properties(edge_type, edges).with_columns(pl.col("at").cast(TIME))
                files.add_edges(edge_type, stored.hstack(edges.select("src", "dst")))

        for part in self.ties.parts():
            tick()
            ties = distinct_ties(pl.concat([rows.tie_rows(Batch()), part], how="diagonal"))
            ties = _numbered(ties, numbers["User"], numbers["User"])
            files.add_edges("TIED", ties.with_columns(pl.col("at").cast(TIME)))

    def _add_waiting(self, tick: Callable[[], None]) -> None:
        """Add the rows that name a user by handle, with real ids wherever those are known."""
        if not self.waiting:
            return

        def batches() -> Iterator[Batch]:
            for name, file in self.waiting:
                tick()
                yield Batch({name: pl.read_ipc(file)})

        ids, authorships = ColumnSet(pl.String), []
        for batch in batches():
            ids.add(identity.handle_only_ids(batch))
            authorships.append(batch.table("tweets").select("id", "author_id"))
        by_handle = pl.concat(authorships)
        shared = identity.shared_posts(pl.concat([by_handle, self._authorships(by_handle["id"])]))
        self._add(identity.implied_profiles(ids.distinct().clear(), shared))
        aliases = identity.aliases_of(pl.concat(self.handles))
        for batch in chain([identity.implied_profiles(ids.distinct(), shared.clear())], batches()):
            self._add(identity.renamed(batch, aliases, shared))

    def _add_reposts(self, tick: Callable[[], None]) -> pl.DataFrame:
        """Add the reposts as edges, and the stand-ins that they need. Return the wordings."""

        def parts() -> Iterator[pl.DataFrame]:
            for part in self.reposts.parts():
                tick()
                complete = pl.concat([rows.repost_rows(Batch()), part], how="diagonal")
                yield wordings.with_wording(complete)

        if not (distinct := [wordings.distinct_wordings(part) for part in parts()]):
            return pl.DataFrame(schema={"id": pl.String})
        sought = pl.concat(distinct)
        settled = wordings.targets(sought, self._posts(wordings.with_forms(sought)["opening"]))
        self._add(wordings.stand_ins(settled))
        for part in parts():
            records = part.join(settled.select(wording="id", dst="target"), on="wording")
            self._add_edges("RETWEETED", records.rename({"user_id": "src"}))
        return settled

    def _posts(self, openings: pl.Series) -> pl.DataFrame:
        """The posts that may have one of these openings, as `wordings` takes them."""
        columns = pl.Schema({"id": pl.String(), "text": pl.String(), "created_at": TIME})
        posts = [pl.DataFrame(schema=columns)]
        for part in self.observed["Tweet"].parts():
            if "text" in part.columns:
                texts = wordings.with_forms(part.select("id", "text"))
                alike = texts.filter(pl.col("opening").is_in(openings.implode()))
                observed = part.select("^(id|text|created_at|observed_at)$")
                posts += _merged("Tweet", observed.join(alike, on="id", how="semi"))
        merged = pl.concat(posts, how="diagonal").select(*columns)
        has_handle = pl.col("author_id").is_in(pl.concat(self.handles)["src"].implode())
        return (
            merged.remove(pl.col("id").str.starts_with(STAND_IN))
            .join(self._authorships(merged["id"]), on="id", how="left")
            .with_columns(has_handle=has_handle)
        )

    def _authorships(self, tweets: pl.Series) -> pl.DataFrame:
        """The `id` and `author_id` of these tweets, as far as they have been added."""
        posted = (
            part.filter(pl.col("dst").is_in(tweets.implode())).select(id="dst", author_id="src")
            for part in self.records["POSTED"].parts()
        )
        nothing = pl.DataFrame(schema={"id": pl.String, "author_id": pl.String})
        return pl.concat([nothing, *posted]).unique()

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


def _labelled(label: str, labels: pl.DataFrame) -> pl.DataFrame:
    """The `id` and the label properties of the nodes with this label that the rows name."""
    by_id = by_node(labels.iter_rows(named=True), label) if label in ID_COLUMNS else {}
    nodes = [merge_labels({}, given) | {"id": id} for id, given in by_id.items()]
    return pl.DataFrame(filled(pl.DataFrame(nodes, infer_schema_length=None)))


def _numbered(edges: pl.DataFrame, sources: pl.DataFrame, targets: pl.DataFrame) -> pl.DataFrame:
    """Replace each `src` and `dst` by the `node` that has it as its `key`."""
    for end, numbers in (("src", sources), ("dst", targets)):
        edges = edges.join(numbers, left_on=end, right_on="key").drop(end).rename({"node": end})
    return edges


def _merged(label: str, observations: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield frames of nodes, each merged from all its `observations` (rows with an `id`)."""
    grouped = groupby(observations.sort("id").iter_rows(named=True), itemgetter("id"))
    nodes = (merge(label, {}, group) | {"id": key} for key, group in grouped)
    schema = dict(observations.schema)
    schema.update(handle=pl.String(), field_times=pl.String())
    schema.update(history=pl.List(pl.Int64), observed_at=pl.Int64())
    if schema.pop(OWN, None):
        schema.update(own_columns=pl.List(pl.String))
    while part := list(islice(nodes, SLICE)):
        # A column has one type, so nodes whose own columns differ in theirs go apart.
        by_types = defaultdict(list)
        for node in part:
            by_types[*((name, type(node[name])) for name in node.get("own_columns", ()))].append(
                node
            )
        for types, alike in by_types.items():
            frame = pl.DataFrame(alike, schema | dict(types))
            yield frame.with_columns(pl.col(name).cast(TIME) for name in TIMES if name in schema)
