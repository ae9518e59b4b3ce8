"""Fill an empty graph through Neo4j's offline importer, with the outcome that the writer has.

The new database is made beside the old one, and takes its place in one step.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from graph.core.db import Database
from graph.ingest.batch import Batch
from graph.ingest.offline import bookkeeping
from graph.ingest.offline.csv_files import CsvFiles, Unfit
from graph.ingest.offline.merging import Merger


class Server(Protocol):
    """Whoever runs this Neo4j, and may stop it."""

    def workplace(self) -> AbstractContextManager[Path | None]:
        """An empty folder on the database's disk; None while another load has it."""

    def stop(self) -> None:
        """End Neo4j at once. It starts again after `build`, or if this process ends."""

    def build(self, folder: Path, arguments: list[str], tick: Callable[[], None]) -> None:
        """Run the importer in the workplace, and if it succeeds, make its result the graph."""

    def await_start(self, db: Database) -> None:
        """Return once it serves, with its migrations applied."""


def imported(
    db: Database,
    server: Server,
    folder: Path,
    batches: Iterable[Batch],
    job: str,
    report: Callable[[str], None],
) -> bool:
    """Write all but the deletes of `batches`. False means that the graph was left as it was."""
    merger, files = Merger(folder / "sorted"), CsvFiles(folder / "csv")
    try:
        for batch in batches:
            report("Sorting the rows")
            merger.add(batch)
        merger.write(files, lambda: report("Merging the rows"))
        with bookkeeping.frozen(db):
            if (carried := bookkeeping.read(db, job)) is None:
                return False
            bookkeeping.write(carried, files)
            server.stop()
    except Unfit:
        return False
    try:
        server.build(folder, files.arguments(), lambda: report("Importing"))
    finally:
        server.await_start(db)
    return True
