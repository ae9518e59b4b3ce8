"""A connection to Jetstream, of either version, that resumes wherever it was dropped.

The cursor is a time, which both versions take and which means the same on every host. Resuming
overlaps what was received; writing an event twice changes nothing.
"""

import json
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from graph.core.errors import Unavailable
from graph.ingest.formats.readers.jetstream import COLLECTIONS
from workers.collect import is_loopback

SECOND = 1_000_000
# How far before the cursor to resume. Another host saw the same events at other times.
OVERLAP = 2 * SECOND
OVERLAP_ELSEWHERE = 30 * SECOND
# The network is never silent this long.
SILENCE_SECONDS = 60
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
    # From and to when the server no longer had the events that were asked for.
    gap: tuple[int, int] | None = None


class Stream:
    """`cursor` is the newest event's time in microseconds. `failure` says why none are coming."""

    def __init__(self, url: str, cursor: int | None, overlap: int, *, has_answered: bool) -> None:
        self.url, self.cursor, self.has_answered = url, cursor, has_answered
        self.failure: str | None = None
        self._overlap, self._failures = overlap, 0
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
        if dropped or self._taken_at - self._heard_at > SILENCE_SECONDS:
            self._failed("the stream was dropped")
        return delivery

    def close(self) -> None:
        self._open.close()
        self._socket = None

    def _connect(self) -> None:
        name = "collections" if self.url.endswith("subscribeEvents") else "wantedCollections"
        query: list[tuple[str, Any]] = [(name, collection) for collection in COLLECTIONS]
        if self.cursor is not None:
            query.append(("cursor", self.cursor - self._overlap))
        try:
            self._socket = self._open.enter_context(
                connect(
                    f"{self.url}?{urlencode(query)}",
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
        if (resumed := self._resumed_at) is not None:
            # Version 1 does not say so when it starts later than it was asked to.
            if self._is_first and delivery.times[0] - resumed > SILENCE_SECONDS * SECOND:
                delivery.gap = (resumed, delivery.times[0])
            delivery.repeated = sum(at <= resumed for at in delivery.times)
        self._is_first = False
        if delivery.repeated < len(delivery.times):
            self.cursor = max(self.cursor or 0, *delivery.times)
            self._overlap, self._failures = OVERLAP, 0
        return delivery


def _time(event: dict[str, Any]) -> int | None:
    """An event's time in epoch microseconds; None for a notice about the stream itself."""
    if "time_us" in event:
        return int(event["time_us"])
    if "time" in event:
        return round(datetime.fromisoformat(event["time"]).timestamp() * SECOND)
    return None
