"""Hold a first load's batches on disk until it is known whether to use the offline importer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from graph.core.db import Database
from graph.ingest.batch import Batch
from graph.ingest.offline import Server, bookkeeping, try_import

# In the units of `sink.BATCH_ROWS`. Below it, restarting Neo4j costs more than the importer saves.
IMPORT_ROWS = 600_000


class Backlog:
    def __init__(self, db: Database, server: Server, folder: Path, job: str) -> None:
        self.db, self.server, self.folder, self.job = db, server, folder, job
        self.rows, self.is_imported = 0, False
        self._files: list[dict[str, Path]] = []

    def add(self, batch: Batch, rows: int) -> None:
        files = {name: self.folder / f"{len(self._files)}-{name}.arrow" for name in batch.tables}
        for name, file in files.items():
            batch.tables[name].write_ipc(file, compression="lz4")
        self._files.append(files)
        self.rows += rows

    def unwritten(self, report: Callable[[str], None]) -> Iterator[Batch]:
        """Import what can be, and yield what is left of each batch for the writer."""
        self.is_imported = (
            self.rows >= IMPORT_ROWS
            and not bookkeeping.has_other_indexes(self.db)
            and try_import(self.db, self.server, self.folder, self.batches(), self.job, report)
        )
        return self.batches("deletes" if self.is_imported else None)

    def batches(self, only: str | None = None) -> Iterator[Batch]:
        for files in self._files:
            yield Batch({n: pl.read_ipc(file) for n, file in files.items() if only in (None, n)})


@contextmanager
def open_backlog(db: Database, server: Server, job: str) -> Iterator[Backlog | None]:
    """Yield a backlog if the graph is empty and no other job is running, or else None."""
    if bookkeeping.read(db, job) is None:
        yield None
        return
    with server.scratch_folder() as folder:
        yield Backlog(db, server, folder, job) if folder else None
