"""Keep this host's snapshot in step with Neo4j. Its processes share one folder and one lock."""

import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from graph.core.db import Database
from graph.core.errors import from_disk
from graph.core.lookups import social_counts
from graph.snapshot import files
from graph.snapshot.files import Snapshot, State
from graph.snapshot.pull import pull, pull_changes
from graph.snapshot.tables import Tables, updated
from graph.state import changelog
from graph.state.edits import notice_edits

# Past this many logged rows and a third of the graph, a full pull is quicker than the log.
SMALL_CHANGE = 10_000
NAME_BYTES = 6


def graph_state(db: Database) -> State:
    """The change log's position and the graph's counts now, after checking for edits over Bolt."""
    notice_edits(db)
    return State(changelog.position(db), social_counts(db))


def is_beyond_log(db: Database, now: State, expected: dict[str, int]) -> bool:
    """Whether someone wrote past the log, since the counts that it leads to are not Neo4j's."""
    # A write after `now.position` was read may be in its counts.
    return expected != now.counts and changelog.position(db) == now.position


def derived_folder(db: Database, snapshot: Snapshot) -> Path:
    """Where to keep what is computed from snapshots. It goes with the epoch, as on `forget`."""
    return db.settings.snapshot_dir / f"derived-{snapshot.state.position.epoch}"


class _Version(NamedTuple):
    """A saved snapshot's folder, and its array file's time and size, which tell of any change."""

    name: str
    written: float
    size: int


class SnapshotCache:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.folder = db.settings.snapshot_dir
        self._open: tuple[_Version, Snapshot] | None = None

    def stored(self) -> Snapshot | None:
        """The newest snapshot on this host, without asking Neo4j. None if absent or damaged."""
        try:
            return self._current()
        except OSError, ValueError:
            return None

    def written_at(self) -> float | None:
        """When the snapshot that was last returned was saved, in epoch seconds."""
        return self._open[0].written if self._open else None

    def is_damaged(self) -> bool:
        """Whether the arrays that were last returned have since been written to in their file."""
        try:
            return bool(self._open and self._version(self._open[0].name) != self._open[0])
        except FileNotFoundError:
            return False

    def catch_up(self, report: Callable[[str], None] = lambda step: None) -> Snapshot:
        """A snapshot with all that was written before this call."""
        old = self.stored()
        if old and old.state == graph_state(self.db):
            return old
        with self._lock():
            old, now = self.stored(), graph_state(self.db)
            if old and old.state == now:
                return old
            if old and (snapshot := self._follow_log(old, now, report)):
                return snapshot
            return self._pull(now, report)

    def refresh(self, report: Callable[[str], None] = lambda step: None) -> Snapshot:
        """Pull everything again, and keep nothing older."""
        with self._lock():
            snapshot = self._pull(graph_state(self.db), report)
            self._clear()
            return snapshot

    def is_being_renewed(self) -> bool:
        """Whether some process is making the next snapshot."""
        with suppress(Timeout), self._lock().acquire(timeout=0):
            return False
        return True

    def _current(self) -> Snapshot:
        # Every request comes by here, and pathlib is slower.
        with FileIO(f"{self.folder}/CURRENT") as pointer:
            name = pointer.readall().decode()
        version, opened = self._version(name), self._open
        if opened is None or opened[0] != version:
            self._open = opened = (version, files.load(self.folder / name))
        return opened[1]

    def _version(self, name: str) -> _Version:
        arrays = os.stat(f"{self.folder}/{name}/{files.ARRAYS}")  # noqa: PTH116
        return _Version(name, arrays.st_mtime, arrays.st_size)

    def _lock(self) -> FileLock:
        self.folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "lock")

    def _follow_log(
        self, old: Snapshot, now: State, report: Callable[[str], None]
    ) -> Snapshot | None:
        """Update `old` from the change log. None if that is too long or lacks a change."""
        most = max(SMALL_CHANGE, old.state.size() // 3)
        changes = pull_changes(self.db, old.state.position, now.position, most)
        if changes is None:
            return None
        report(f"Catching up with {changes.rows.height:,} changes")
        tables = updated(old.tables, changes)
        expected = old.state.counts_after(old.tables, tables)
        if is_beyond_log(self.db, now, expected):
            return None
        return self._publish(State(now.position, expected), tables)

    def _pull(self, now: State, report: Callable[[str], None]) -> Snapshot:
        report("Pulling the graph from Neo4j")
        tables = pull(self.db)
        quiet = graph_state(self.db) == now
        report("Indexing the snapshot")
        return self._publish(now if quiet else State(now.position, tables.counts()), tables)

    def _publish(self, state: State, tables: Tables) -> Snapshot:
        name, snapshot = secrets.token_hex(NAME_BYTES), Snapshot.of(state, tables)
        self._clear()
        for derived in set(self.folder.glob("derived-*")) - {derived_folder(self.db, snapshot)}:
            shutil.rmtree(derived, ignore_errors=True)
        try:
            files.save(snapshot, self.folder / name)
            (self.folder / "NEXT").write_text(name)
        except Exception as error:
            self._clear()
            if full := from_disk(error):
                raise full from error
            raise
        (self.folder / "NEXT").replace(self.folder / "CURRENT")
        return self._current()

    def _clear(self) -> None:
        """Remove all snapshots but the current one, which another process may be about to open."""
        pointer = self.folder / "CURRENT"
        current = pointer.read_text(errors="replace") if pointer.exists() else None
        for folder in self.folder.glob("[0-9a-f]" * 2 * NAME_BYTES):
            if folder.name != current:
                shutil.rmtree(folder, ignore_errors=True)
