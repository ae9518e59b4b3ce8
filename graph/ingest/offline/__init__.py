"""Fill an empty graph through Neo4j's offline importer, with the outcome that the writer has.

The new database is made beside the old one, and takes its place in one step.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from graph.core.db import Database
from graph.ingest.batch import Batch
from graph.ingest.offline import bookkeeping
from graph.ingest.offline.csv_files import CsvFiles, NotImportable
from graph.ingest.offline.merging import Merger


class Server(Protocol):
    """What an import needs from the program that runs Neo4j."""

    def scratch_folder(self) -> AbstractContextManager[Path | None]:
        """An empty folder on the database's disk; None while another load has it."""

    def stop(self) -> None:
        """End Neo4j at once. It starts again after `build`, or if this process ends."""

    def build(self, folder: Path, arguments: list[str], tick: Callable[[], None]) -> None:
        """Run the importer in `folder`, and if it succeeds, make its result the graph."""

    def await_start(self, db: Database) -> None:
        """Return once it serves, with its migrations applied."""


def try_import(
    db: Database,
    server: Server,
    folder: Path,
    batches: Iterable[Batch],
    job: str,
    report: Callable[[str], None],
) -> bool:
    """Import all but the deletes of `batches`. If it returns False, the graph is unchanged."""
    merger, files = Merger(folder / "sorted"), CsvFiles(folder / "csv")
    try:
        for batch in batches:
            report("Sorting the rows")
            merger.add(batch)
        merger.write(files, lambda: report("Merging the rows"))
    except NotImportable:
        return False
    return try_replace(db, server, files, job, report)


def try_replace(
    db: Database,
    server: Server,
    files: CsvFiles,
    job: str,
    report: Callable[[str], None],
    also: Collection[str] = (),
) -> bool:
    """Replace a graph that has only its bookkeeping, and nodes with the labels `also`, which stay.

    If it returns False, the graph is unchanged.
    """
    try:
        with bookkeeping.frozen(db):
            if (carried := bookkeeping.read(db, job, also)) is None:
                return False
            bookkeeping.write(carried, files)
            server.stop()
    except NotImportable:
        return False
    try:
        server.build(files.folder.parent, files.arguments(), lambda: report("Importing"))
    finally:
        server.await_start(db)
    return True
