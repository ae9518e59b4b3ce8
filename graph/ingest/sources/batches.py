"""A source's batches in the store: `sources/FOLDER/NAME.TABLE.parquet`, one table to a file."""

import io
import secrets
import time
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from graph.ingest.batch import SCHEMAS, USER_COLUMNS, Batch, filled
from graph.ingest.writer.notices import claim_hashes
from graph.ingest.writer.transaction import deletion_hash
from graph.state.store import Store

ROOT = "sources"
# In place of a source's deletes, which would name what must be forgotten: the `hash` of each
# `Tombstone` and `Notice` that they can have left.
BARS = "bars"
# The last label wins, so each has the time of its writing, in epoch nanoseconds.
WRITTEN_AT = "written_at"
# True on the rows that `--keep` may expire.
STREAMED = "streamed"
# The columns that name tweets.
TWEET_COLUMNS = {
    "tweets": ("id", "reply_to_id", "quote_of_id"),
    **dict.fromkeys(("tags", "links", "mentions", "engagements", "labels"), ("tweet_id",)),
}
# `compact` leaves larger files alone.
SMALL_BYTES = 2 << 20


class File(NamedTuple):
    """One table of one batch."""

    store: Store
    path: str
    size: int

    @property
    def folder(self) -> str:
        return self.path.split("/")[1]

    @property
    def table(self) -> str:
        return self.path.split(".")[-2]

    def read(self, *columns: str) -> pl.DataFrame:
        """The rows, with every column of their schema. Given `columns`, only those have values."""
        data = self.store.read(self.path)
        scan = pl.scan_parquet(io.BytesIO(data)) if data else pl.LazyFrame()
        if columns:
            scan = scan.select(pl.selectors.by_name(*columns, require_all=False))
        rows = scan.collect()
        return Batch({self.table: rows}).table(self.table) if self.table in SCHEMAS else rows

    def replace(self, rows: pl.DataFrame) -> None:
        if rows.height:
            _write(self.store, self.path, rows)
        else:
            self.store.remove(self.path)


def files(store: Store, folder: str = "") -> list[File]:
    """The files of one source's folder, or of all, in the order of their paths."""
    sizes = store.sizes(f"{ROOT}/{folder}")
    return [File(store, path, sizes[path]) for path in sorted(sizes) if path.endswith(".parquet")]


def gathered(files: list[File], table: str, *columns: str) -> pl.DataFrame:
    """The distinct rows of these columns, from all the files of one table."""
    parts = (file.read(*columns) for file in files if file.table == table)
    return pl.concat(rows.select(columns) for rows in (Batch().table(table), *parts)).unique()


def save(store: Store, folder: str, batch: Batch, *, name: str | None = None) -> None:
    """Add a batch to a source. Without a `name`, rows that were saved before replace that copy."""
    for table in (table for table, rows in batch.tables.items() if rows.height):
        rows = batch.table(table).select(pl.exclude("^_.*$"))
        if table == "deletes":
            table, rows = BARS, _bars(rows.remove("reversible"))
        if rows.is_empty():
            continue
        rows = rows.select(filled(rows))
        stem = name or f"{rows.height}-{rows.hash_rows().sum():x}"
        if table == "labels":
            rows = rows.with_columns(pl.lit(time.time_ns()).alias(WRITTEN_AT))
        _write(store, f"{ROOT}/{folder}/{stem}.{table}.parquet", rows)


def save_rows(store: Store, folder: str, table: str, rows: pl.DataFrame) -> None:
    """Add a file that holds just these rows."""
    _write(store, f"{ROOT}/{folder}/{new_name()}.{table}.parquet", rows)


def new_name() -> str:
    """A name that no file has, and that sorts after those made before."""
    return f"{time.time_ns()}-{secrets.token_hex(3)}"


def compact(store: Store, folder: str) -> None:
    """Join each table's small files, of which a collection adds one every second."""
    small: dict[str, list[File]] = {}
    for file in files(store, folder):
        if file.size < SMALL_BYTES:
            small.setdefault(file.table, []).append(file)
    for *others, last in small.values():
        if others:
            last.replace(pl.concat([f.read() for f in (*others, last)], how="diagonal_relaxed"))
            for file in others:
                store.remove(file.path)


def named(tables: Iterable[tuple[str, pl.DataFrame]], kind: str) -> pl.Series:
    """The distinct ids of the users (`kind` "user") or tweets ("tweet") that the tables name."""
    columns = USER_COLUMNS if kind == "user" else TWEET_COLUMNS
    ids = [rows[column].unique() for table, rows in tables for column in columns.get(table, ())]
    return pl.concat([pl.Series(dtype=pl.String), *ids]).drop_nulls().unique().alias("id")


def _bars(deletes: pl.DataFrame) -> pl.DataFrame:
    hashes = [deletion_hash(kind, id) for kind, id in deletes.select("kind", "id").iter_rows()]
    hashes += claim_hashes(deletes.filter(kind="record").drop_nulls("user_id"))
    return pl.DataFrame({"hash": hashes}, {"hash": pl.String})


def _write(store: Store, path: str, rows: pl.DataFrame) -> None:
    data = io.BytesIO()
    rows.select(filled(rows)).write_parquet(data, compression_level=1, statistics=False)
    store.write(path, data.getvalue())
