"""Gather parts into large batches, write them, and save each file's progress for resuming."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import polars as pl

from graph.core.db import Database
from graph.forgetting.handles import holders
from graph.ingest.batch import FILE, Batch
from graph.ingest.formats.parse import Part
from graph.ingest.formats.reading import Options, Reading
from graph.ingest.formats.text import FAULT, LINE, RECORD
from graph.ingest.load import sources, tally
from graph.ingest.load.backlog import Backlog
from graph.ingest.load.keeper import Keeper
from graph.ingest.load.other_study import require_same_study
from graph.ingest.load.rejects import Rejects
from graph.ingest.load.summary import NEEDS_ADMIN, FileSummary
from graph.ingest.offline.buckets import Buckets
from graph.ingest.writer import Written, write
from graph.ingest.writer.identity import renamed
from graph.ingest.writer.transaction import Effects
from graph.ingest.writer.withdrawals import records_since
from graph.query.handles import stored_ids_of_handles

# A batch is written once it has this many edge rows. A profile or post counts as ten.
BATCH_ROWS = 1_000_000
BATCH_BYTES = 128 << 20
BATCH_PARTS = 500
# Rows that wait until every file of the load is written. Nothing would keep later rows out after
# a reversible delete, and any file may bring the user whom a label names by handle.
_DEFERRED = {"deletes": pl.col("reversible"), "labels": pl.col("user_id").str.starts_with("@")}


@dataclass
class _Progress:
    file: FileSummary
    reading: Reading
    # These count records, whether sound or not.
    written_before: int
    read: int = 0
    # Where to resume. It stops before a refused post, so that the next load reports it again.
    resume_at: int = 0
    refused: int = 0


class _Position(NamedTuple):
    """How many files are begun, and how many records of the last are read."""

    files: int
    records: int


class Sink:
    def __init__(
        self,
        db: Database,
        options: Options,
        rejects: Rejects,
        show: Callable[[str], None],
        keeper: Keeper | None,
        backlog: Backlog | None,
        may_delete: bool,
    ) -> None:
        """With a `backlog`, nothing is written before all is read."""
        self.db, self.rejects, self.show = db, rejects, show
        self.keeper, self.backlog = keeper, backlog
        # Other options or another release may read other rows from the same bytes.
        how = f"{version('flockgraph')} {options} {may_delete}"
        self.key, self.may_delete = hashlib.sha256(how.encode()).hexdigest()[:16], may_delete
        self.files: list[_Progress] = []
        self.pending: list[Batch] = []
        # How far the reading had come at the end of each batch in the backlog.
        self.positions: list[_Position] = []
        self.rows = self.bytes = self.first_pending = 0
        self.deferred, self.after_withdrawals = Batch(), list[Batch]()
        self.removed = Counter[str]()

    def add(self, file: FileSummary, reading: Reading, part: Part) -> None:
        if not self.files or self.files[-1].file is not file:
            done = sources.progress(self.db, reading.source.sha256, self.key)
            self.files.append(_Progress(file, reading, done))
        progress = self.files[-1]
        progress.read += part.records + part.rejects.height
        batch = tally.with_subjects(part.batch, len(self.files) - 1)
        self._defer(batch)
        if progress.read <= progress.written_before:
            file.resumed += part.records
            return
        self.pending.append(batch)
        for name, frame in batch.tables.items():
            self.rows += frame.height * (10 if name in ("users", "tweets") else 1)
            self.bytes += int(frame.estimated_size())
        if self.rows >= BATCH_ROWS or self.bytes >= BATCH_BYTES or len(self.pending) >= BATCH_PARTS:
            self._flush()

    def finish(self) -> None:
        self._flush()
        if self.backlog:
            self._write_backlog(self.backlog)
        if "labels" in self.deferred.tables:
            self._write_labels_by_handle(self.deferred.tables["labels"])
        if "deletes" in self.deferred.tables:
            withdrawals = Batch({"deletes": self.deferred.tables["deletes"]})
            written = self._write(Batch.concat([withdrawals, *self.after_withdrawals]))
            self._count(tally.subjects(withdrawals, {}), written.effects)
        sources.clear_progress(self.db, [progress.reading.source.sha256 for progress in self.files])
        if self.keeper:  # A file of which the graph refused every record is no source.
            self.keeper.take_back(n for n, p in enumerate(self.files) if not p.file.records)

    def _defer(self, batch: Batch) -> None:
        """Move the _DEFERRED rows out of `batch`, and note its records that follow a withdrawal."""
        for name, is_deferred in _DEFERRED.items():
            if name in batch.tables and (rows := batch.table(name).filter(is_deferred)).height:
                self.deferred = Batch.concat([self.deferred, Batch({name: rows})])
                batch.tables[name] = batch.tables[name].remove(is_deferred)
        if "deletes" in self.deferred.tables:
            self.after_withdrawals.append(records_since(batch, self.deferred.table("deletes")))

    def _write_labels_by_handle(self, labels: pl.DataFrame) -> None:
        """Write the labels whose handle the graph knows, and reject the others."""
        ids = stored_ids_of_handles(self.db, labels["user_id"], missing_ok=True)
        is_known = pl.col("user_id").is_in(list(ids))
        known = labels.filter(is_known)
        batch = Batch({"labels": known.with_columns(pl.col("user_id").replace(ids))})
        # A label is kept under its handle if that leaves no doubt, to follow it in an unload.
        folded = {name: name.casefold() for name in ids}
        held = holders(self.db, {handle[1:] for handle in folded.values()})
        kept = ids | {name: f for name, f in folded.items() if held.get(f[1:]) == [ids[name]]}
        self._keep(Batch({"labels": known.with_columns(pl.col("user_id").replace(kept))}))
        effects = self._write(batch).effects
        self._count(tally.subjects(batch, effects.barred), effects)
        self._reject(labels.remove(is_known), pl.format("no user has the handle {}", "user_id"))

    def _flush(self) -> None:
        batch, rows = Batch.concat(self.pending), self.rows
        self.pending, self.rows, self.bytes = [], 0, 0
        position = _Position(len(self.files), self.files[-1].read if self.files else 0)
        if self.backlog:
            self._keep(batch)
            self.backlog.add(batch, rows)
            self.positions.append(position)
        else:
            self._require_same_study(batch)
            self._keep(batch)
            self._write_and_count(batch, position)

    def _require_same_study(self, batch: Batch) -> None:
        require_same_study(self.db, batch, [progress.file.name for progress in self.files])

    def _keep(self, batch: Batch) -> None:
        """Make a source of each file so far, and begin to save the batch as theirs."""
        if not self.keeper:
            return
        unfinished = {"resume_key": self.key, "resume_after": 0}
        files = enumerate(progress.file for progress in self.files)
        self.keeper.register(
            {n: {"sha256": f.sha256, "name": f.name} | unfinished for n, f in files if f.records}
        )
        self.keeper.save(batch)

    def _write_backlog(self, backlog: Backlog) -> None:
        unwritten = zip(backlog.unwritten(self.show), self.positions, strict=True)
        if not backlog.is_imported:
            for batch, position in unwritten:
                self._require_same_study(batch)
                self._write_and_count(batch, position)
            return
        # The graph was empty, so all is new but repeats and what the load's own deletes bar.
        effects, keys = Effects(), Buckets(backlog.folder / "subjects", "key", count=16)
        for (deletes, position), batch in zip(unwritten, backlog.batches(), strict=True):
            effects.update(self._write(deletes).effects)
            keys.add(
                self._without_barred(tally.subjects(batch, effects.barred)).select(FILE, "key")
            )
            self._save_progress(position)
        for subjects in keys.parts():
            self._count_new(subjects)

    def _write_and_count(self, batch: Batch, position: _Position) -> None:
        if len(batch):
            written = self._write(batch)
            batch = renamed(batch, written.effects.aliases)
            subjects = tally.subjects(batch, written.effects.barred)
            if written.conflicts.height:
                refused = self._refuse(batch.tables["tweets"], written.conflicts)
                subjects = subjects.join(refused, on=[FILE, RECORD], how="anti")
            self._count(subjects, written.effects)
        self._save_progress(position)

    def _write(self, batch: Batch) -> Written:
        def show(done: int, rows: int) -> None:
            self.show(f"Writing {done:,} of {rows:,} rows")

        written = write(self.db, batch, show, may_delete=self.may_delete)
        self.removed += written.effects.removed
        if self.keeper:
            self.keeper.note_removals(batch, written.effects)
        return written

    def _count(self, subjects: pl.DataFrame, effects: Effects) -> None:
        self._count_new(tally.added(self._without_barred(subjects), effects))

    def _without_barred(self, subjects: pl.DataFrame) -> pl.DataFrame:
        """Count the barred subjects for their files, and return the others."""
        for number, count in subjects.filter("barred")[FILE].value_counts().iter_rows():
            self.files[number].file.barred += count
        return subjects.remove("barred")

    def _count_new(self, subjects: pl.DataFrame) -> None:
        for number, count in tally.first_files(subjects).value_counts().iter_rows():
            self.files[number].file.new += count

    def _save_progress(self, position: _Position) -> None:
        if self.keeper:
            self.keeper.wait()
        touched = [p for p in self.files[self.first_pending : position.files] if p.file.records]
        for progress in touched:
            if not progress.refused:
                read = (
                    position.records
                    if progress is self.files[position.files - 1]
                    else progress.read
                )
                progress.resume_at = max(read, progress.written_before)
        sources.record(self.db, [self._source(progress) for progress in touched])
        self.first_pending = max(position.files - 1, 0)

    def _refuse(self, tweets: pl.DataFrame, conflicts: pl.DataFrame) -> pl.DataFrame:
        """Reject the records behind the writer's `conflicts`, and return a tweet row for each."""
        two_authors = pl.format(
            "tweet {} has the author {} here but {} in the graph; "
            "if these are two studies, load this one with --study NAME",
            *("id", "author_id", "known_author_id"),
        )
        forgotten = pl.format(
            f"tweet {{}} would go with its forgotten author, and {NEEDS_ADMIN}", "id"
        )
        reason = pl.coalesce(two_authors, forgotten)
        refused = tweets.join(conflicts, on=["id", "author_id"]).sort(RECORD, "id")
        refused = refused.unique([FILE, RECORD], keep="first", maintain_order=True)
        self._reject(refused, reason)
        return refused

    def _reject(self, records: pl.DataFrame, reason: pl.Expr) -> None:
        """Reject records that were read well, but that the graph cannot take."""
        for (number,), rows in records.partition_by(FILE, as_dict=True).items():
            progress = self.files[number]
            progress.refused += rows.height
            progress.file.records -= rows.height
            self.rejects.add(progress.file, rows.select(LINE, RECORD, reason.alias(FAULT)))

    def _source(self, progress: _Progress) -> dict[str, Any]:
        """A file's entry for `sources.record`."""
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
                "resume_after": progress.resume_at,
            },
        }
