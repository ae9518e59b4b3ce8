"""The summary of the graph. The latest is kept in the store, so that pages need not wait."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from graph.core import clock
from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.query import provenance
from graph.snapshot.cache import SnapshotCache, graph_state
from graph.snapshot.files import State
from graph.state.jobs import Run
from graph.state.store import Store
from ml.analyses.summary import summarize
from workers.operations.kept_summary import TASK, keep, kept

# Seconds that a request waits for a new summary before it takes the last one.
PATIENCE = 0.6
# While the graph keeps changing, a slow summary is followed by a rest this many times as long.
REST = 5


def run(db: Database, job: Run) -> dict[str, Any]:
    """The summary itself is too long for a list of jobs, so the result is only its head."""
    made = make(db, Store(), job)
    return {name: made[name] for name in ("made_at", "tweets", "users")}


def make(db: Database, store: Store, job: Run | None = None) -> dict[str, Any]:
    """Summarise all that has been written, and keep the result."""
    report = job.report if job else lambda step: None
    made_at, last_job = clock.now(), provenance.last_job_end(db, TASK)
    snapshot = SnapshotCache(db).catch_up(report)
    report("Summarising the graph")
    figures = summarize(snapshot, provenance.bot_scores(db))
    summary = {"made_at": clock.iso(made_at), "seconds": (clock.now() - made_at) / 1000, **figures}
    keep(store, _version(snapshot.state, last_job), summary)
    return summary


def _version(state: State, last_job: int | None) -> list[Any]:
    """Scores bypass the change log, so the end of any job counts as a change."""
    return [state.position.epoch, state.fingerprint(), last_job]


class LiveSummary:
    """Renews the summary in a thread of the web process, where it never waits for a training."""

    def __init__(self, db: Database, store: Store) -> None:
        self.db, self.store = db, store
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._pending: Future[None] | None = None
        self._rests_until = 0.0

    def get(self) -> dict[str, Any]:
        """The newest `summary`, whether it is `stale`, and whether a new one is `refreshing`."""
        now = _version(graph_state(self.db), provenance.last_job_end(self.db, TASK))
        last = kept(self.store)
        if last["version"] == now:
            return {"summary": last["summary"], "stale": False, "refreshing": False}
        # One of an emptied or replaced database is not merely old.
        old = last["summary"] if last["version"] and last["version"][0] == now[0] else None
        with self._lock:
            earlier = self._pending
            if earlier and earlier.done():
                self._pending = None
                with suppress(Unavailable):  # Neo4j has just answered, so that is over.
                    earlier.result()
            if not self._pending and (not old or time.monotonic() >= self._rests_until):
                self._pending = self._thread.submit(self._renew)
            pending = self._pending
        if pending and pending is not earlier and wait([pending], PATIENCE).done:
            pending.result()
            return {"summary": kept(self.store)["summary"], "stale": False, "refreshing": False}
        return {"summary": old, "stale": True, "refreshing": pending is not None}

    def _renew(self) -> None:
        seconds = make(self.db, self.store)["seconds"]
        self._rests_until = time.monotonic() + REST * seconds * (seconds > PATIENCE)
