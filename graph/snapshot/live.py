"""A snapshot for a server: fresh enough for every request, without asking Neo4j for each."""

import os
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot, State
from graph.state import changelog

# Seconds. A request starts a catch-up after CHECK_AFTER, and waits for it in full after MAX_LAG.
CHECK_AFTER = 1
MAX_LAG = 8
SHORT_WAIT = 0.25
# While the graph keeps changing, as in a collection, catch-ups are this far apart and unawaited.
BUSY_CHECK_AFTER = 3
# A Neo4j that hangs, as one short of memory does, counts as down after this long.
SILENCE = 5


class LiveSnapshot:
    """Catches up in the background when requests come, so an idle server does no work."""

    def __init__(self, db: Database) -> None:
        self.cache = SnapshotCache(db)
        self._thread, self._lock = (
            ThreadPoolExecutor(1, initializer=_lower_priority),
            threading.Lock(),
        )
        self._pending: Future[None] | None = None
        self._fresh_at = -float("inf")
        self._asked_at = float("inf")
        # How many catch-ups in a row have found a change.
        self._changes = 0
        self._state: State | None = None

    def get(self) -> Snapshot:
        """A snapshot at most MAX_LAG old, or the last one if Neo4j is down or the disk is full."""
        arrived = time.monotonic()
        is_busy = self._changes > 2
        if arrived - self._fresh_at > (BUSY_CHECK_AFTER if is_busy else CHECK_AFTER):
            pending, started = self._catch_up()
            wait([pending], SHORT_WAIT if started and not is_busy else 0)
        self._await(arrived - MAX_LAG)
        # Another process may have caught up further, or a damaged snapshot may need a new pull.
        return self.cache.stored() or self.cache.catch_up()

    def caught_up(self) -> Snapshot:
        """A snapshot with all that was written before this call, however long that takes."""
        self._await(time.monotonic())
        return self.get()

    def _await(self, moment: float) -> None:
        while self._fresh_at < moment:
            if time.monotonic() - self._asked_at > SILENCE and self.cache.stored():
                return
            pending, _ = self._catch_up()
            if wait([pending], SHORT_WAIT).done:
                pending.result()

    def _catch_up(self) -> tuple[Future[None], bool]:
        with self._lock:
            if self._pending and not self._pending.done():
                return self._pending, False
            self._pending = self._thread.submit(self._run)
            return self._pending, True

    def _run(self) -> None:
        started = time.monotonic()
        try:
            self._await_answer()
            state = self.cache.catch_up().state
            self._changes, self._state = (self._changes + 1) * (state != self._state), state
        except Unavailable:
            if not self.cache.stored():
                raise
        self._fresh_at = started

    def _await_answer(self) -> None:
        self._asked_at = time.monotonic()
        try:
            changelog.position(self.cache.db)
        finally:
            self._asked_at = float("inf")


def _lower_priority() -> None:
    """Requests go before a catch-up. Only on Linux is a priority a thread's own."""
    if sys.platform == "linux":
        os.nice(5)
