"""Keep each file of a load as a source. A thread writes the batches while Neo4j is busy."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from graph.core.db import Database
from graph.ingest.batch import FILE, Batch
from graph.ingest.load.other_study import OtherStudy
from graph.ingest.sources import batches, catalogue, earlier, scrubbing, unloading
from graph.ingest.writer.transaction import Effects
from graph.state import jobs
from graph.state.store import Store


class Keeper:
    """Files go by their number in the load, as in the column FILE."""

    def __init__(
        self, db: Database, store: Store, thread: ThreadPoolExecutor, show: Callable[[str], None]
    ) -> None:
        self.db, self.store, self.thread, self.show = db, store, thread, show
        self.folders: dict[int, str] = {}
        # The files that were no source before this load.
        self.added: set[int] = set()
        self.has_noted = False
        self._saving: Future[None] | None = None

    def register(self, files: dict[int, dict[str, Any]]) -> None:
        """Make sources of these files. A new one's node gets these properties, such as `sha256`."""
        nodes = {
            number: node | {"folder": catalogue.new_folder(node["sha256"])}
            for number, node in files.items()
            if number not in self.folders
        }
        if nodes:
            folders = catalogue.register(self.db, list(nodes.values()))
            self.folders.update(zip(nodes, folders, strict=True))
            self.added.update(n for n, node in nodes.items() if node["folder"] == self.folders[n])

    def save(self, batch: Batch) -> None:
        """Begin to save the rows of registered files."""
        self.wait()
        self._saving = self.thread.submit(self._save, batch)

    def wait(self) -> None:
        """Return once all that was given to `save` is in the store."""
        if self._saving:
            self._saving.result()

    def note_removals(self, batch: Batch, effects: Effects) -> None:
        self.wait()  # Another process may scrub as soon as it finds the note.
        self.has_noted |= scrubbing.note_removals(self.store, batch, effects)

    def take_back(self, files: Iterable[int]) -> None:
        """Unload those of these files that this load has added."""
        self.wait()
        if folders := [self.folders[number] for number in self.added.intersection(files)]:
            unloading.roll_back(self.db, self.store, folders, self.show)

    def _save(self, batch: Batch) -> None:
        for name, rows in batch.tables.items():
            for (number,), own_rows in rows.partition_by(FILE, as_dict=True).items():
                batches.save(self.store, self.folders[number], Batch({name: own_rows}))


@contextmanager
def open_keeper(db: Database, store: Store, show: Callable[[str], None]) -> Iterator[Keeper]:
    """Yield a keeper, once no unload is running. A load of another study is taken back."""
    with catalogue.locked(db):
        earlier.keep(db, store, show)
    with ThreadPoolExecutor(1) as thread:
        keeper = Keeper(db, store, thread, show)
        try:
            yield keeper
        except OtherStudy:
            keeper.take_back(keeper.folders)
            raise
        keeper.wait()
    # A scrub reads every source, and a collection sees to its own deletes.
    if batches.files(store, scrubbing.PENDING) and (keeper.has_noted or not jobs.is_collecting(db)):
        show("Clearing deleted records from the sources")
        with catalogue.locked(db):
            scrubbing.scrub(db, store)
