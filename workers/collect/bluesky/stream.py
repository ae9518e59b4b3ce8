"""A connection to Jetstream, of either version, that resumes wherever it was dropped.

Version 2 resumes exactly, by its sequence number. A time serves where that number does not: on
version 1, on another host and for `--since`. A server may then start up to an hour early, so the
events before that time are skipped. Writing an event twice changes nothing.
"""

import json
import time
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from graph.core import clock
from graph.core.errors import Unavailable
from graph.ingest.formats.readers.jetstream import COLLECTIONS
from workers.collect import is_loopback

SECOND = 1_000_000
# How far before the cursor to resume. Another host saw the same events at other times.
OVERLAP = 2 * SECOND
OVERLAP_ELSEWHERE = 30 * SECOND
# The network is never silent this long.
SILENCE_SECONDS = 60
# A server that has sent nothing of a few accounts for this long has searched all that it has.
SEARCH_SECONDS = 600
REPLAY_WINDOW = 36 * 3600 * SECOND
# The server takes 10,000, but they go in the address, of which proxies pass about 8 KB.
MAX_FILTERED = 120
BATCH_SECONDS = 1
BATCH_EVENTS = 10_000
LONGEST_WAIT = 30
# An address that has never answered is given up after so many tries.
FIRST_TRIES = 4


@dataclass
class Delivery:
    """Events and their `times` in epoch microseconds. The first `repeated` came before too."""

    events: list[dict[str, Any]] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    repeated: int = 0
    unreadable: int = 0
    # Whether the server is still sending what came before the time that was asked for.
    is_early: bool = False
    # For a few accounts: the time up to which they are known to have done nothing more.
    quiet_until: int | None = None
    # From and to when the server no longer had the events that were asked for.
    gap: tuple[int, int] | None = None


@dataclass(frozen=True)
class Start:
    """Where to begin: at the event `seq`, or else `overlap` before `time`, both in microseconds.

    If that time `is_now`, the server is not told it, and so replays nothing.
    """

    time: int | None
    overlap: int = 0
    seq: int | None = None
    is_now: bool = False


class Stream:
    """`cursor` is the newest event's time in microseconds. `failure` says why none are coming.

    Given `dids`, the server sends only what those accounts do.
    """

    def __init__(
        self, url: str, start: Start, dids: Collection[str], *, has_answered: bool
    ) -> None:
        self.url, self.cursor, self.has_answered = url, start.time, has_answered
        self.failure: str | None = None
        self._overlap, self._seq, self._is_now = start.overlap, start.seq, start.is_now
        self._dids = dids if len(dids) <= MAX_FILTERED else ()
        self._failures = self._skip_until = 0
        self._socket: ClientConnection | None = None
        self._open = ExitStack()
        self._resumed_at: int | None = None
        self._is_first = False
        self._taken_at = self._heard_at = self._retry_at = 0.0

    def take(self) -> Delivery:
        """What has arrived since the last call. Returns after about a second, events or none."""
        if self._socket is None:
            time.sleep(min(max(self._retry_at - time.monotonic(), 0), BATCH_SECONDS))
            if time.monotonic() >= self._retry_at:
                self._connect()
        if self._socket is None:
            return Delivery()
        frames: list[bytes] = []
        deadline, dropped = self._taken_at + BATCH_SECONDS, False
        try:
            while len(frames) < BATCH_EVENTS:
                frames.append(self._socket.recv(max(deadline - time.monotonic(), 0), decode=False))
        except TimeoutError:
            pass
        except ConnectionClosed:
            dropped = True
        self._taken_at = time.monotonic()
        delivery = self._delivery(frames)
        silence = self._taken_at - self._heard_at
        if dropped or (silence > SILENCE_SECONDS and not self._dids):
            self._failed("the stream was dropped")
        elif silence > 2 * SEARCH_SECONDS:
            # Otherwise a quiet account's cursor would fall out of the replay window.
            until = delivery.quiet_until = clock.now() * 1000 - round(SEARCH_SECONDS * SECOND)
            delivery.gap = self._gap(self.cursor, until) if self.cursor else None
            self.cursor, self._seq, self._heard_at = until, None, self._taken_at
            self._is_first = self._is_now = False
        return delivery

    def close(self) -> None:
        self._open.close()
        self._socket = None

    def _connect(self) -> None:
        is_v2 = self.url.endswith("subscribeEvents")
        query: dict[str, Any] = {
            "collections" if is_v2 else "wantedCollections": COLLECTIONS,
            "dids" if is_v2 else "wantedDids": self._dids,
        }
        self._skip_until = 0
        if self._seq is not None:
            query["cursor"] = self._seq
        elif self.cursor is not None:
            self._skip_until = self.cursor - self._overlap
            query["cursor"] = () if self._is_now else self._skip_until
        try:
            self._socket = self._open.enter_context(
                connect(
                    f"{self.url}?{urlencode(query, doseq=True)}",
                    compression=None,
                    proxy=None if is_loopback(self.url) else True,
                    close_timeout=1,
                    max_size=16 << 20,
                    # The library's thread goes on receiving while a batch is written.
                    max_queue=(2 * BATCH_EVENTS, BATCH_EVENTS),
                )
            )
        except InvalidStatus as error:
            status = error.response.status_code
            self.has_answered |= status == 429 or status >= 500  # It is there, but busy.
            if status == 400:  # The number has left the replay window, whereas a time is clamped.
                self._seq = None
            self._failed(f"it answered with HTTP {status}")
        except OSError as error:
            self._failed((error.strerror or "it did not answer").lower())
        except WebSocketException:
            self._failed("it did not answer as a WebSocket server")
        else:
            self.failure, self.has_answered = None, True
            # If this connection is dropped within the overlap, the next one starts beyond it.
            self._overlap = min(self._overlap, 1)
            self._resumed_at, self._is_first = self.cursor, True
            self._taken_at = self._heard_at = time.monotonic()

    def _failed(self, reason: str) -> None:
        self.close()
        self.failure, self._failures = reason, self._failures + 1
        if not self.has_answered and self._failures >= FIRST_TRIES:
            raise Unavailable(f"Jetstream at {self.url} cannot be used ({reason}); check --url.")
        self._retry_at = time.monotonic() + min(2 ** min(self._failures, 10) / 8, LONGEST_WAIT)

    def _delivery(self, frames: list[bytes]) -> Delivery:
        delivery = Delivery()
        for frame in frames:
            try:
                record = json.loads(frame)
                if (at := _time(record.get("payload") or record)) is not None:
                    delivery.events.append(record)
                    delivery.times.append(at)
            except ValueError, TypeError, AttributeError, OverflowError, RecursionError:
                delivery.unreadable += 1
        if not delivery.times:
            return delivery
        self._heard_at = self._taken_at
        if self._is_first and self._is_misplaced(delivery.times[0]):
            self._seq, self._overlap = None, OVERLAP_ELSEWHERE
            self.close()
            return Delivery()
        early = next((n for n, at in enumerate(delivery.times) if at >= self._skip_until), None)
        if early is None:
            return Delivery(is_early=True)
        del delivery.events[:early], delivery.times[:early]
        if (resumed := self._resumed_at) is not None:
            delivery.gap = self._gap(resumed, delivery.times[0]) if self._is_first else None
            delivery.repeated = sum(at <= resumed for at in delivery.times)
        self._is_first = self._is_now = False
        self._seq, self._skip_until = sequence_number(delivery.events[-1]), 0
        if delivery.repeated < len(delivery.times):
            self.cursor = max(self.cursor or 0, *delivery.times)
            self._overlap, self._failures = OVERLAP, 0
        return delivery

    def _is_misplaced(self, first: int) -> bool:
        """Whether `seq` led to another time, as it does once a host's server has been replaced."""
        return self._seq is not None and abs(first - (self.cursor or 0)) > OVERLAP

    def _gap(self, resumed: int, first: int) -> tuple[int, int] | None:
        # Version 1 does not say so when it starts later than it was asked to.
        oldest = min(first, clock.now() * 1000 - REPLAY_WINDOW) if self._dids else first
        return (resumed, oldest) if oldest - resumed > SILENCE_SECONDS * SECOND else None


def sequence_number(event: dict[str, Any]) -> int | None:
    """An event's `seq` on its host; None on version 1."""
    seq = (event.get("payload") or {}).get("seq")
    return seq if type(seq) is int else None


def _time(event: dict[str, Any]) -> int | None:
    """An event's time in epoch microseconds; None for a notice about the stream itself."""
    if "time_us" in event:
        return int(event["time_us"])
    if "time" in event:
        return round(datetime.fromisoformat(event["time"]).timestamp() * SECOND)
    return None
