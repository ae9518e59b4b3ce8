"""Renew the summary in a thread of the web process, where it never waits for a training."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.state.store import Store
from ml.analyses.summary.results import Summary
from workers.operations.analyze.summary import Overview, make, summary
from workers.operations.core import Context

# Seconds that a request waits for a new summary before it takes the last one.
PATIENCE = 0.6
# While the graph keeps changing, a slow summary is followed by a rest this many times as long.
REST = 5


class LiveSummary:
    def __init__(self, db: Database, store: Store) -> None:
        self._context = Context(db=db, store=store)
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._pending: Future[Summary] | None = None
        self._rests_until = 0.0

    def get(self) -> Overview:
        """The result of the operation `summary`. A stale one starts a renewal."""
        overview = summary.run(self._context)
        if not overview["stale"]:
            return overview
        with self._lock:
            earlier = self._pending
            if earlier and earlier.done():
                self._pending = None
                with suppress(Unavailable):  # Neo4j has just answered, so that is over.
                    earlier.result()
            has_rested = time.monotonic() >= self._rests_until
            if not self._pending and (has_rested or not overview["summary"]):
                self._pending = self._thread.submit(self._renew)
            pending = self._pending
        if pending and pending is not earlier and wait([pending], PATIENCE).done:
            return {"summary": pending.result(), "stale": False, "refreshing": False}
        return overview | {"refreshing": pending is not None}

    def _renew(self) -> Summary:
        made = make(self._context)
        self._rests_until = time.monotonic() + REST * made["seconds"] * (made["seconds"] > PATIENCE)
        return made
