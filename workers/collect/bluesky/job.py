"""Follow the stream: take a second of events, filter, write, and then move the cursor."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import batched, chain
from typing import Annotated, TypedDict

from pydantic import BaseModel, BeforeValidator, PlainSerializer

from graph.core import clock
from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.core.schema import DAY
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers.jetstream import SYNC_SPAN, read_live
from graph.ingest.formats.text import LINE
from graph.ingest.sources.collecting import Recorder
from graph.ingest.sources.expiry import expire
from graph.ingest.writer.expiry import sweep
from graph.state import streams
from graph.state.jobs import Run
from graph.state.store import Store
from workers.collect.bluesky import disk
from workers.collect.bluesky.filling import Filler
from workers.collect.bluesky.outages import through_outages
from workers.collect.bluesky.request import Request
from workers.collect.bluesky.selection import select
from workers.collect.bluesky.stream import (
    OVERLAP,
    OVERLAP_ELSEWHERE,
    Delivery,
    Start,
    Stream,
    sequence_number,
)

CURSOR = "bluesky"
# A sweep reads the whole graph, so its share of the time is the same whatever `keep` is.
SWEEPS_PER_KEEP = 10
SWEEP_SECONDS = 1
# How long a collection that has ended goes on fetching profiles and posts.
LAST_FILL_SECONDS = 60
_CARRIED = {"url", "time_us", "seq", "syncs", "gaps"}


class State(BaseModel):
    """The `Cursor` node. All but the _CARRIED start anew with each job.

    Times that end in `_us` are epoch microseconds, and `ends_at` is in milliseconds.
    """

    url: str | None = None
    time_us: int | None = None
    seq: int | None = None
    # The reader's recent syncs. Neo4j holds them as a list: each key, and then its value.
    syncs: Annotated[
        dict[int, int],
        BeforeValidator(lambda flat: dict(batched(flat, 2, strict=True))),
        PlainSerializer(lambda syncs: [*chain.from_iterable(syncs.items())]),
    ] = {}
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
    unfilled: int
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
        if state.job != job.id:
            ends_at = clock.now() + request.duration if request.duration else None
            carried = state.model_dump(include=_CARRIED)
            state = State(**carried, job=job.id, ends_at=ends_at)
        # Until an event has come, the stored cursor stays, so a failed start loses nothing.
        if request.since is not None and state.first_us is None:
            start = Start(request.since * 1000 - 1, is_now=request.from_now)
        elif state.url == request.url:
            start = Start(state.time_us, OVERLAP, state.seq)
        else:
            start = Start(state.time_us, OVERLAP_ELSEWHERE)
        self.state, self.old_gaps = state, len(state.gaps)
        # A filtered stream may never bring the event that shows `until` to have passed.
        dids = request.named if request.only_named and request.until is None else ()
        self.stream = Stream(request.url, start, dids, has_answered=job.attempt > 1)
        self.recorder = Recorder(db, Store(), "bluesky", job.id, query=f"job {job.id}")
        self.filler = Filler(self.recorder, job, request.api_url, streamed=True)
        self.sweeping: Iterator[int] | None = None
        self.sweep_at = 0
        self.is_paused = False

    def run(self) -> BlueskyResult:
        self.job.report("Connecting")
        self._save()
        with closing(self.filler):
            self.filler.want_all("User")
            with closing(self.stream):
                while clock.now() < (self.state.ends_at or float("inf")) and self._step():
                    self._expire()
                    self.tidy()
            if not self.state.events and (failure := self.stream.failure):
                raise Unavailable(f"No event came from Jetstream ({failure}); check --url.")
            if not self.is_paused:
                self.filler.finish(LAST_FILL_SECONDS)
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
            "unfilled": self.filler.waiting,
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
        room = disk.room_or_pause(self.db, self.job, self.request.min_free)
        self.is_paused = room < 0
        if self.is_paused:
            self.stream.close()
            return True
        delivery = self.stream.take()
        if delivery.is_early and self.request.duration and not self.state.events:
            self.state.ends_at = clock.now() + self.request.duration
        end = (self.request.until or float("inf")) * 1000
        late = next((n for n, at in enumerate(delivery.times) if at >= end), None)
        if late is not None:
            del delivery.events[late:], delivery.times[late:]
        if delivery.events or delivery.unreadable or delivery.quiet_until:
            self.job.report(self.job.progress)  # A job that was stopped meanwhile writes no more.
            self._store(delivery)
        self.filler.step()
        self.job.report(self._status(room))
        return late is None

    def _store(self, delivery: Delivery) -> None:
        state = self.state
        if delivery.gap:
            state.gaps.append("/".join(clock.iso(at // 1000) for at in delivery.gap))
        if state.first_us is None and delivery.times:
            # Should the process die in this write, the next one must know where it began.
            state.first_us, state.url = delivery.times[0], self.request.url
            state.time_us, state.seq = delivery.times[0] - 1, None
            self._save()
        events = [event.get("payload") or event for event in delivery.events]
        if self.request.only_named:
            named = set(self.request.named)
            # Others' events leave a blank, so that each keeps its number.
            events = [event if str(event.get("did")) in named else {} for event in events]
        part = from_records(events, partial(read_live, syncs=state.syncs))
        batch, lines = through_outages(self.job, select, self.db, self.request, part.batch)
        through_outages(self.job, lambda: self.recorder.write(batch, streamed=True))
        self.filler.note(batch)
        self.filler.renew([str(event.get("did")) for event in events if "identity" in event])
        if delivery.times:
            state.time_us = max(state.time_us or 0, *delivery.times)
            state.seq = sequence_number(delivery.events[-1])
            oldest = state.time_us // 1000 - 2 * SYNC_SPAN
            state.syncs = {key: at for key, at in state.syncs.items() if at > oldest}
        elif delivery.quiet_until:
            state.url, state.time_us, state.seq = self.request.url, delivery.quiet_until, None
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
        values = self.state.model_dump()
        through_outages(self.job, streams.save_cursor, self.db, CURSOR, self.job.id, values)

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
            *([self.filler.status] if self.filler.waiting else []),
            *(f"missed {gap}" for gap in state.gaps[self.old_gaps :]),
            *([f"connecting again: {failure}"] if failure else []),
        ]
        return "; ".join(parts)
