"""Fetch the profiles and posts that a collection only refers to, beside its other work."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from itertools import batched, islice

import polars as pl

from graph.core import clock
from graph.core.errors import NotFound
from graph.core.lookups import bluesky_ids, existing_ids, unfilled_ids
from graph.ingest.batch import Batch
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers import appview
from graph.ingest.formats.readers.jetstream import POST
from graph.ingest.formats.rows import Rows
from graph.ingest.sources.collecting import Recorder
from graph.state.jobs import Run
from workers.collect.bluesky.api import IDS_PER_CALL, Api, NoAnswer, Object
from workers.collect.bluesky.names import DID
from workers.collect.bluesky.outages import through_outages
from workers.collect.bluesky.selection import named_users

CALLS_PER_ROUND = 10
TRIES = 4
PAUSE_SECONDS = 30
# The whole network brings ids faster than they can be fetched. Those beyond wait in the graph.
MAX_WAITING = 1_000_000
# The ids of the graph that one step looks through, while fewer than that many wait.
PAGE = 5000
# For each label: the method, its parameter, and the keys of the answer's list and of its ids.
_CALLS = {
    "User": ("app.bsky.actor.getProfiles", "actors", "profiles", "did"),
    "Tweet": ("app.bsky.feed.getPosts", "uris", "posts", "uri"),
}


class Filler:
    """Calls in a thread of its own, and writes in `step`. Without `api_url` it does nothing."""

    def __init__(self, recorder: Recorder, job: Run, api_url: str | None, streamed: bool) -> None:
        self.filled = 0
        self._db, self._recorder, self._job, self._streamed = recorder.db, recorder, job, streamed
        self._wanted: dict[str, dict[str, None]] = {label: {} for label in _CALLS}
        # For each label whose nodes are being looked through, the last id so far.
        self._scans: dict[str, str] = {}
        # What Bluesky does not show, which would be asked for again at each mention.
        self._absent: set[str] = set()
        self._round: tuple[str, list[str], Future[list[Object]]] | None = None
        self._failure, self._retry_at = "", 0.0
        self._open, stop = ExitStack(), threading.Event()
        self._api = self._open.enter_context(Api(api_url, TRIES, stop))
        self._thread = self._open.enter_context(ThreadPoolExecutor(1))
        self._open.callback(stop.set)

    @property
    def waiting(self) -> int:
        return sum(map(len, self._wanted.values()))

    @property
    def status(self) -> str:
        failure = f" ({self._failure})" if self._failure else ""
        return f"{self.waiting:,} profiles and posts to fetch{failure}"

    def want_all(self, label: str) -> None:
        """Queue every user or tweet of the graph that is not filled in, a page a step."""
        if self._api.url:
            self._scans[label] = ""

    def note(self, batch: Batch) -> None:
        """Queue those of a written batch's users and tweets that are not filled in."""
        self._want("User", named_users(batch).unique().to_list())
        stubs = batch.table("tweets").filter(pl.col("text").is_null())
        self._want("Tweet", stubs["id"].unique().to_list())

    def renew(self, dids: list[str]) -> None:
        """Queue those of these users whom the graph has, since their handles may have changed."""
        if dids and self._api.url:
            self._absent.difference_update(dids)
            self._add("User", through_outages(self._job, existing_ids, self._db, "User", dids))

    def step(self) -> None:
        """Write the round of calls that has ended, and start the next. It does not wait."""
        if self._round and self._round[2].done():
            (label, ids, calls), self._round = self._round, None
            try:
                self._write(label, ids, calls.result())
                self._failure = ""
            except NoAnswer as error:
                self._failure, self._retry_at = str(error), time.monotonic() + PAUSE_SECONDS
        if self._is_scanning:
            self._scan()
        if self.waiting and not self._round and time.monotonic() >= self._retry_at:
            label = max(self._wanted, key=lambda name: len(self._wanted[name]))
            ids = [*islice(self._wanted[label], CALLS_PER_ROUND * IDS_PER_CALL)]
            self._round = label, ids, self._thread.submit(self._fetch, label, ids)

    def finish(self, seconds: float = float("inf")) -> None:
        """Go on until nothing waits, the calls fail or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        self.step()
        while (self._round or self._is_scanning) and time.monotonic() < deadline:
            self._job.report(self.status)
            if self._round:
                wait([self._round[2]], timeout=1)
            self.step()

    def close(self) -> None:
        self._open.close()

    @property
    def _is_scanning(self) -> bool:
        return bool(self._scans) and self.waiting < PAGE

    def _scan(self) -> None:
        label, after = self._scans.popitem()
        ids = through_outages(self._job, bluesky_ids, self._db, label, after, PAGE)
        self._want(label, ids)
        if len(ids) == PAGE:
            self._scans[label] = ids[-1]

    def _want(self, label: str, ids: list[str]) -> None:
        if self._api.url and self.waiting < MAX_WAITING:
            self._add(label, through_outages(self._job, unfilled_ids, self._db, label, ids))

    def _add(self, label: str, ids: list[str]) -> None:
        # One id that is not well formed would spoil its whole call.
        is_valid = (DID if label == "User" else POST).fullmatch
        new = (id for id in ids if id not in self._absent and is_valid(id))
        self._wanted[label] |= dict.fromkeys(islice(new, MAX_WAITING - self.waiting))

    def _fetch(self, label: str, ids: list[str]) -> list[Object]:
        method, parameter, key, _ = _CALLS[label]
        views: list[Object] = []
        for some in batched(ids, IDS_PER_CALL, strict=False):
            with suppress(NotFound, KeyError, TypeError):
                answer = self._api.call(method, None, **{parameter: some})
                views += [view for view in answer[key] if isinstance(view, dict)]
        return views

    def _write(self, label: str, ids: list[str], views: list[Object]) -> None:
        found = {str(view.get(_CALLS[label][3])): view for view in views}
        self._absent.update(id for id in ids if id not in found)
        # What was deleted during the calls must not come back.
        stored = through_outages(self._job, existing_ids, self._db, label, list(found))
        for id in ids:
            del self._wanted[label][id]
        if stored:
            batch = from_records([found[id] for id in stored], _read).batch
            through_outages(self._job, lambda: self._recorder.write(batch, streamed=self._streamed))
            self.filled += len(stored)
            if label == "Tweet":
                self._want("User", named_users(batch).unique().to_list())


def _read(view: Object, rows: Rows) -> None:
    rows.set_crawl_time(clock.iso(clock.now()))
    if "uri" in view:
        appview.add_view(view, rows, collected=False)
    else:
        appview.read({"profiles": [view]}, rows)
