"""Make summaries in the web process, where they never wait for a training."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.query import provenance
from graph.results.summary import TASK
from graph.snapshot.live import LiveSnapshot
from graph.snapshot.slice import Slice
from graph.state.store import Store
from ml.analyses.summary.results import Summary
from workers.operations.analyze.summary import Overview, make, renew, summary, version_of
from workers.operations.core import Context

# Seconds that a request waits for a new summary before it takes the last one.
PATIENCE = 0.6
# While the graph keeps changing, a slow summary is followed by a rest this many times as long.
REST = 5
KEPT_SLICES = 100


class _Slices(NamedTuple):
    """The summaries `made` of one `version` of the graph, by their slices."""

    version: list[Any]
    bot_scores: pl.DataFrame
    made: dict[str, Summary]


class LiveSummary:
    def __init__(self, db: Database, store: Store, snapshot: LiveSnapshot) -> None:
        self._context = Context(db=db, store=store)
        self._catch_up = partial(snapshot.segmented, latest=True)
        self._thread, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._pending: Future[Summary] | None = None
        self._rests_until = 0.0
        self._slices: _Slices | None = None

    def of(self, request: Slice, context: Context) -> Overview:
        """As `get`, but a slice's summary is made while the caller waits, and so is never old."""
        request = context.admitted(request)
        if not request.filters():
            return self.get()
        snapshot, known = context.snapshot(latest=True), self._slices
        version = version_of(snapshot.state, provenance.last_job_end(context.db, TASK))
        if not known or known.version != version or len(known.made) > KEPT_SLICES:
            self._slices = known = _Slices(version, provenance.bot_scores(context.db), {})
        if (key := request.model_dump_json()) not in known.made:
            known.made[key] = make(context, request, snapshot, known.bot_scores)
        return {"summary": known.made[key], "stale": False, "refreshing": False}

    def get(self) -> Overview:
        """The result of `summary` for the whole graph. A stale one starts a renewal."""
        overview = summary.run(self._context, Slice())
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
        started = time.monotonic()
        made = renew(self._context, Slice(), self._catch_up)
        ended = time.monotonic()
        if ended - started > PATIENCE and summary.run(self._context, Slice())["stale"]:
            self._rests_until = ended + REST * (ended - started)
        return made
