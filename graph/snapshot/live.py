"""Snapshots for a server: fresh enough for every request, without asking Neo4j for each."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing.context import SpawnProcess

from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.core.settings import GraphSettings
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.following import Follower, is_large
from graph.state import changelog

# Seconds. A request starts a catch-up after CHECK_AFTER, and waits for it in full after MAX_LAG.
CHECK_AFTER = 0.5
MAX_LAG = 8
SHORT_WAIT = 0.25
# While the graph keeps changing, as in a collection, catch-ups are unawaited, and this many
# times as far apart as they take, up to LONGEST_PAUSE.
BUSY_SPACING, LONGEST_PAUSE = 4, 3
# A Neo4j that hangs, as one short of memory does, counts as down after this long.
SILENCE = 5
MERGE_NICENESS = 5


class LiveSnapshot:
    """Catches up in the background when requests come, so an idle server does no work."""

    def __init__(self, db: Database) -> None:
        self.cache = SnapshotCache(db)
        self._follower = Follower(self.cache, self.get)
        self._merging = _Chase(self.cache, self.cache.catch_up)
        self._following = _Chase(self.cache, self._follow)
        self._merger: SpawnProcess | None = None

    def get(self) -> Snapshot:
        """A snapshot at most MAX_LAG old, or the last one if Neo4j is down or the disk is full."""
        self._merging.keep_up()
        # Another process may have caught up further, or a damaged snapshot may need a new pull.
        return self.cache.stored() or self.cache.catch_up()

    def caught_up(self) -> Snapshot:
        """A snapshot with all that was written before this call, however long that takes."""
        self._merging.await_from(time.monotonic())
        return self.get()

    def segmented(self, *, latest: bool = False) -> Snapshot:
        """As `get`, or with `latest` as `caught_up`. A large graph's is `Segmented`, not merged."""
        last = self._following.last or self.cache.stored()
        if not last or not is_large(last):
            self._following.last = None
            return self.caught_up() if latest else self.get()
        if latest or self.cache.is_damaged():
            self._following.await_from(time.monotonic())
        self._following.keep_up()
        return self._following.last or last

    def _follow(self) -> Snapshot:
        snapshot = self._follower.catch_up()
        is_merging = self._merger and self._merger.is_alive()
        if self._follower.wants_merging() and not (is_merging or self.cache.is_being_renewed()):
            # A thread would share the interpreter and Polars' pool with requests.
            self._merger = SpawnProcess(target=_merge, args=[self.cache.db.settings], daemon=True)
            self._merger.start()
        return snapshot


def _merge(settings: GraphSettings) -> None:
    os.nice(MERGE_NICENESS)
    with suppress(Unavailable):  # The next request's catch-up starts another.
        SnapshotCache(Database(settings)).catch_up()


class _Chase:
    """Calls `catch_up` in a thread of its own, as often as requests need. `last` is its result."""

    def __init__(self, cache: SnapshotCache, catch_up: Callable[[], Snapshot]) -> None:
        self.cache, self.catch_up = cache, catch_up
        self.last: Snapshot | None = None
        self._thread = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._pending: Future[None] | None = None
        self._fresh_at = -float("inf")
        self._asked_at = float("inf")
        # How many catch-ups in a row have found a change, and the seconds that the last took.
        self._changes, self._seconds = 0, 0.0

    def keep_up(self) -> None:
        """Start a catch-up if one is due, and wait for as much of it as a request should."""
        arrived, is_busy = time.monotonic(), self._changes > 2
        pause = max(CHECK_AFTER, min(BUSY_SPACING * self._seconds, LONGEST_PAUSE) if is_busy else 0)
        if arrived - self._fresh_at > pause:
            pending, started = self.start()
            wait([pending], SHORT_WAIT if started and not is_busy else 0)
        self.await_from(arrived - MAX_LAG)

    def await_from(self, moment: float) -> None:
        """Wait until a catch-up that started after that monotonic time has ended."""
        while self._fresh_at < moment:
            if time.monotonic() - self._asked_at > SILENCE and self.cache.stored():
                return
            pending, _ = self.start()
            if wait([pending], SHORT_WAIT).done:
                pending.result()

    def start(self) -> tuple[Future[None], bool]:
        """The catch-up that is under way, and whether this call began it."""
        with self._lock:
            if self._pending and not self._pending.done():
                return self._pending, False
            self._pending = self._thread.submit(self._run)
            return self._pending, True

    def _run(self) -> None:
        started, last = time.monotonic(), self.last
        try:
            self._await_answer()
            self.last = snapshot = self.catch_up()
            self._changes = 0 if last and last.state == snapshot.state else self._changes + 1
            self._seconds = time.monotonic() - started
        except Unavailable:
            if not (stored := self.cache.stored()):
                raise
            # `forget` starts a new epoch, and then stops Neo4j for a while.
            if not last or last.state.position.epoch != stored.state.position.epoch:
                self.last = stored
        self._fresh_at = started

    def _await_answer(self) -> None:
        self._asked_at = time.monotonic()
        try:
            changelog.position(self.cache.db)
        finally:
            self._asked_at = float("inf")
