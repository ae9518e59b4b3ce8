"""The `collect-bluesky` job: take a second of events, filter, write, and then move the cursor."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any, TypedDict

from pydantic import BaseModel

from graph.core import clock
from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.core.schema import DAY
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers.jetstream import read_live
from graph.ingest.formats.text import LINE
from graph.ingest.sources.collecting import Recorder
from graph.ingest.sources.expiry import expire
from graph.ingest.writer.expiry import sweep
from graph.state import streams
from graph.state.jobs import Run
from graph.state.store import Store
from workers.collect.bluesky import disk
from workers.collect.bluesky.request import Request
from workers.collect.bluesky.selection import select
from workers.collect.bluesky.stream import OVERLAP, OVERLAP_ELSEWHERE, Delivery, Stream

CURSOR = "bluesky"
# A sweep reads the whole graph, so its share of the time is the same whatever `keep` is.
SWEEPS_PER_KEEP = 10
SWEEP_SECONDS = 1


class State(BaseModel):
    """The `Cursor` node. All but `url`, `time_us` and `gaps` start anew with each job.

    Times that end in `_us` are epoch microseconds, and `ends_at` is in milliseconds.
    """

    url: str | None = None
    time_us: int | None = None
    gaps: list[str] = []
    job: str | None = None
    ends_at: int | None = None
    first_us: int | None = None
    events: int = 0
    kept: int = 0
    rejected: int = 0
    expired: int = 0


class BlueskyResult(TypedDict):
    """How many `events` came and what became of them. Times are ISO 8601; a gap is FROM/TO."""

    events: int
    kept: int
    rejected: int
    expired: int
    cursor: str | None
    gaps: list[str]
    bytes_per_day: int
    paused: bool


def run(db: Database, job: Run) -> BlueskyResult:
    collection = Collection(db, job)
    try:
        return collection.run()
    finally:
        collection.tidy(now=True)


class Collection:
    def __init__(self, db: Database, job: Run) -> None:
        self.db, self.job, self.request = db, job, Request(**job.parameters)
        request, state = self.request, State(**streams.take_cursor(db, CURSOR, job.id))
        overlap = OVERLAP if state.url == request.url else OVERLAP_ELSEWHERE
        if state.job != job.id:
            ends_at = clock.now() + request.duration if request.duration else None
            carried = state.model_dump(include={"url", "time_us", "gaps"})
            state = State(**carried, job=job.id, ends_at=ends_at)
        # Until an event has come, the stored cursor stays, so a failed start loses nothing.
        cursor = state.time_us
        if request.since is not None and state.first_us is None:
            cursor, overlap = request.since * 1000 - 1, 0
        self.state, self.old_gaps = state, len(state.gaps)
        self.stream = Stream(request.url, cursor, overlap, has_answered=job.attempt > 1)
        self.recorder = Recorder(db, Store(), "bluesky", job.id, query=f"job {job.id}")
        self.sweeping: Iterator[int] | None = None
        self.sweep_at = 0
        self.is_paused = False

    def run(self) -> BlueskyResult:
        self.job.report("Connecting")
        self._save()
        with closing(self.stream):
            while not (self.state.ends_at and clock.now() >= self.state.ends_at) and self._step():
                self._expire()
                self.tidy()
        if not self.state.events and self.stream.failure:
            raise Unavailable(f"No event came from Jetstream ({self.stream.failure}); check --url.")
        self.sweeping, self.sweep_at = None, 0
        self._expire()
        while self.sweeping:
            self.job.report("Expiring old events")
            self._expire()
        self._save()
        state = self.state
        return {
            "events": state.events,
            "kept": state.kept,
            "rejected": state.rejected,
            "expired": state.expired,
            "cursor": clock.iso(state.time_us // 1000) if state.time_us else None,
            "gaps": state.gaps[self.old_gaps :],
            "bytes_per_day": round(self._bytes_per_day()),
            "paused": self.is_paused,
        }

    def tidy(self, *, now: bool = False) -> None:
        with suppress(Unavailable):  # What is left undone is noted in the store.
            self.recorder.tidy(now=now)

    def _step(self) -> bool:
        """Take one batch. False once the stream has come to `until`."""
        free, least = disk.free_bytes(self.db), self.request.min_free
        self.is_paused = free < least
        if self.is_paused:
            self.job.report(
                f"Paused: {disk.size(free)} of disk is free, and --min-free is {disk.size(least)}; "
                "it goes on once there is room"
            )
            self.stream.close()
            self.job.stop.wait(1)
            return True
        delivery = self.stream.take()
        end = (self.request.until or float("inf")) * 1000
        late = next((n for n, at in enumerate(delivery.times) if at >= end), None)
        if late is not None:
            del delivery.events[late:], delivery.times[late:]
        if delivery.events or delivery.unreadable:
            self.job.report(self.job.progress)  # A job that was stopped meanwhile writes no more.
            self._store(delivery)
        self.job.report(self._status(free - least))
        return late is None

    def _store(self, delivery: Delivery) -> None:
        state = self.state
        if delivery.gap:
            state.gaps.append("/".join(clock.iso(at // 1000) for at in delivery.gap))
        if state.first_us is None and delivery.times:
            # Should the process die in this write, the next one must know where it began.
            state.first_us, state.url = delivery.times[0], self.request.url
            state.time_us = delivery.times[0] - 1
            self._save()
        part = from_records(delivery.events, read_live)
        batch, lines = self._through_outages(select, self.db, self.request, part.batch)
        self._through_outages(lambda: self.recorder.write(batch, streamed=True))
        state.time_us = max([state.time_us or 0, *delivery.times]) or None
        state.events += max(len(delivery.events) - delivery.repeated, 0)
        state.kept += int((lines > delivery.repeated).sum())
        state.rejected += delivery.unreadable + int((part.rejects[LINE] > delivery.repeated).sum())
        self._save()

    def _expire(self) -> None:
        """Go on with the sweep for a moment, or start one if it is due."""
        if not (keep := self.request.keep):
            return
        if self.sweeping is None and clock.now() >= self.sweep_at:
            self.sweeping = self._sweep(clock.now() - keep)
            self.sweep_at = clock.now() + keep // SWEEPS_PER_KEEP
        deadline = time.monotonic() + SWEEP_SECONDS
        while self.sweeping and time.monotonic() < deadline:
            try:
                self.state.expired += next(self.sweeping)
            except StopIteration:
                self.sweeping = None
            except Unavailable:
                self.sweeping, self.sweep_at = None, 0

    def _sweep(self, before: int) -> Iterator[int]:
        yield from sweep(self.db, before)
        expire(self.db, self.recorder.store, before)

    def _save(self) -> None:
        self._through_outages(
            streams.save_cursor, self.db, CURSOR, self.job.id, self.state.model_dump()
        )

    def _through_outages(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Call `work` until Neo4j answers, however long that takes."""
        while True:
            try:
                return work(*arguments)
            except Unavailable:
                self.job.stop.wait(1)
                self.job.report("Waiting for Neo4j")

    def _bytes_per_day(self) -> float:
        """The graph's growth by the events' own times, so that catching up does not inflate it."""
        span = (self.state.time_us or 0) - (self.state.first_us or float("inf"))
        return self.state.kept * disk.EVENT_BYTES * DAY * 1000 / span if span > 0 else 0

    def _status(self, room: int) -> str:
        state, failure = self.state, self.stream.failure
        if not (state.events and state.time_us):
            return f"Connecting again: {failure}" if failure else "Waiting for events"
        parts = [
            f"Kept {state.kept:,} of {state.events:,} events",
            f"{max(clock.now() - state.time_us // 1000, 0) // 1000:,} s behind",
            disk.outlook(self._bytes_per_day(), self.request.keep, room),
            *(f"missed {gap}" for gap in state.gaps[self.old_gaps :]),
            *([f"connecting again: {failure}"] if failure else []),
        ]
        return "; ".join(parts)
