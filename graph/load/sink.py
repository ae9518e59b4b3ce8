"""Gather parts into large batches, write them, and note after each how far every file has come."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import polars as pl

from graph.batch import Batch
from graph.db import Database
from graph.formats.parse import Part
from graph.formats.reading import Options, Reading
from graph.formats.text import FAULT, LINE, RECORD
from graph.load import sources
from graph.load.backlog import Backlog
from graph.load.rejects import Rejects
from graph.load.summary import FileSummary
from graph.writer import write

# A batch is written once it has this many edge rows. A profile or post counts as ten.
BATCH_ROWS = 1_000_000
BATCH_BYTES = 128 << 20
BATCH_PARTS = 500
_FILE = "_file"


@dataclass
class _Progress:
    file: FileSummary
    reading: Reading
    # In records, sound or not.
    written_before: int
    read: int = 0
    # Where to resume. It stops before a refused post, so that the next load reports it again.
    safe: int = 0
    refused: int = 0


class _Place(NamedTuple):
    """So many files are begun, and so many records of the last are read."""

    files: int
    records: int


class Sink:
    def __init__(
        self,
        db: Database,
        options: Options,
        rejects: Rejects,
        show: Callable[[str], None],
        backlog: Backlog | None,
    ) -> None:
        """With a `backlog`, nothing is written before all is read."""
        self.db, self.rejects, self.show, self.backlog = db, rejects, show, backlog
        # Other options or another release may read other rows from the same bytes.
        self.key = hashlib.sha256(f"{version('flockgraph')} {options}".encode()).hexdigest()[:16]
        self.files: list[_Progress] = []
        self.waiting: list[Batch] = []
        # How far the reading had come at the end of each batch in the backlog.
        self.places: list[_Place] = []
        self.rows = self.bytes = self.first_waiting = 0

    def add(self, file: FileSummary, reading: Reading, part: Part) -> None:
        if not self.files or self.files[-1].file is not file:
            done = sources.progress(self.db, reading.source.sha256, self.key)
            self.files.append(_Progress(file, reading, done))
        progress = self.files[-1]
        progress.read += part.records + part.rejects.height
        if progress.read <= progress.written_before:
            file.resumed += part.records
            return
        tables = part.batch.tables
        if "tweets" in tables:
            tables["tweets"] = tables["tweets"].with_columns(
                pl.lit(len(self.files) - 1).alias(_FILE)
            )
        self.waiting.append(part.batch)
        for name, frame in tables.items():
            self.rows += frame.height * (10 if name in ("users", "tweets") else 1)
            self.bytes += int(frame.estimated_size())
        if self.rows >= BATCH_ROWS or self.bytes >= BATCH_BYTES or len(self.waiting) >= BATCH_PARTS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if self.backlog:
            for batch, place in zip(self.backlog.unwritten(self.show), self.places, strict=True):
                self._write(batch, place)
        sources.settle(self.db, [progress.reading.source.sha256 for progress in self.files])

    def _flush(self) -> None:
        batch, rows = Batch.concat(self.waiting), self.rows
        self.waiting, self.rows, self.bytes = [], 0, 0
        place = _Place(len(self.files), self.files[-1].read if self.files else 0)
        if self.backlog:
            self.backlog.add(batch, rows)
            self.places.append(place)
        else:
            self._write(batch, place)

    def _write(self, batch: Batch, place: _Place) -> None:
        if len(batch):
            written = write(
                self.db, batch, lambda done, rows: self.show(f"Writing {done:,} of {rows:,} rows")
            )
            if written.conflicts.height:
                self._refuse(batch.tables["tweets"], written.conflicts)
        touched = [p for p in self.files[self.first_waiting : place.files] if p.file.records]
        for progress in touched:
            if not progress.refused:
                read = place.records if progress is self.files[place.files - 1] else progress.read
                progress.safe = max(read, progress.written_before)
        sources.record(self.db, [self._source(progress) for progress in touched])
        self.first_waiting = max(place.files - 1, 0)

    def _refuse(self, tweets: pl.DataFrame, conflicts: pl.DataFrame) -> None:
        reason = pl.format(
            "tweet {} has the author {} here but {} in the graph; "
            "if these are two studies, load this one with --study NAME",
            *("id", "author_id", "known_author_id"),
        )
        refused = tweets.join(conflicts, on=["id", "author_id"]).sort(RECORD, "id")
        refused = refused.unique([_FILE, RECORD], keep="first", maintain_order=True)
        for (place,), rows in refused.partition_by(_FILE, as_dict=True).items():
            progress = self.files[place]
            progress.refused += rows.height
            progress.file.records -= rows.height
            self.rejects.add(progress.file, rows.select(LINE, RECORD, reason.alias(FAULT)))

    def _source(self, progress: _Progress) -> dict[str, Any]:
        file, reading = progress.file, progress.reading
        # What the file holds, which does not depend on what the graph refused.
        records, rejected = file.records + progress.refused, file.rejected - progress.refused
        return {
            "sha256": file.sha256,
            "name": file.name,
            "counts": {"records": records, "rejected": rejected, **file.counts},
            "properties": {
                "format": ", ".join(sorted(reading.formats)),
                "query": reading.query,
                "crawled_at": reading.crawled_at,
                "resume_key": self.key,
                "resume_after": progress.safe,
            },
        }
