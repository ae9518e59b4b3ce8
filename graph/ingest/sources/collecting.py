"""Write a collection's batches to the graph, and keep them as its source."""

import time
from functools import cached_property

import polars as pl

from graph.core.db import Database
from graph.ingest.batch import Batch
from graph.ingest.sources import batches, catalogue, earlier, scrubbing
from graph.ingest.sources.catalogue import Kind
from graph.ingest.writer import Written, write
from graph.state.store import Store

# Tidying reads every source, so it waits for this long, and for this many times what it last took.
TIDY_SECONDS, TIDY_PAUSE = 60, 20


class Recorder:
    """The way into the graph for the source `key` of a `kind`, which its first write adds.

    `properties` go on its node. Its `name` is by default its kind.
    """

    def __init__(
        self, db: Database, store: Store, kind: Kind, key: str = "", **properties: str
    ) -> None:
        self.db, self.store, self.sha256 = db, store, catalogue.identifier(kind, key)
        self._node = {"sha256": self.sha256, "kind": kind, "name": kind, **properties}
        self._tidy_at = time.monotonic() + TIDY_SECONDS

    def write(self, batch: Batch, *, streamed: bool = False) -> Written:
        """Keep the batch and then write it, so that the graph never has rows of no source."""
        marks = {batches.STREAMED: pl.lit(True)} if streamed else {}
        marked = Batch({name: rows.with_columns(**marks) for name, rows in batch.tables.items()})
        batches.save(self.store, self._folder, marked, name=batches.new_name())
        written = write(self.db, batch, streamed=streamed)
        scrubbing.note_removals(self.store, batch, written.effects)
        return written

    def tidy(self, *, now: bool = False) -> None:
        """Join the source's small files and scrub what was deleted, if that is due."""
        if (started := time.monotonic()) < self._tidy_at and not now:
            return
        with catalogue.locked(self.db):
            for source in catalogue.every(self.db):
                if source.sha256 == self.sha256:
                    batches.compact(self.store, source.folder)
            scrubbing.scrub(self.db, self.store)
        ended = time.monotonic()
        self._tidy_at = ended + max(TIDY_SECONDS, TIDY_PAUSE * (ended - started))

    @cached_property
    def _folder(self) -> str:
        with catalogue.locked(self.db):
            earlier.keep(self.db, self.store, lambda step: None)
            node = self._node | {"folder": catalogue.new_folder(self.sha256)}
            return catalogue.register(self.db, [node])[0]
