"""The stream follower: stores the sampled stream's posts and counts their triplets by window."""

import json
import math
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx2
import numpy as np

from graph.core.clock import now
from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.state.x import ledger, windows
from workers.collect.x import answers, client, snowflake
from workers.collect.x.answers import Answer
from workers.collect.x.billing import newly_billed
from workers.collect.x.endpoints import STREAM_FIELDS
from workers.collect.x.order import Order
from workers.collect.x.settings import micros
from workers.collect.x.vault import Credential

PATH = "/2/tweets/sample/stream"
# X replays at most this much to a reader who comes back.
REPLAY_MINUTES = 5
FLUSH_POSTS = 250
# How long guesses wait for a silent stream to tell which triplets were busy.
PATIENCE_SECONDS = 30
# X sends without being asked, so the price of this many posts is kept back from the cap.
MARGIN_POSTS = 5000


def pause(status: int | None, failures: int) -> float:
    """Seconds before connecting again, as X prescribes. `status` is None after a drop."""
    if status is None:
        return min(0.25 * failures, 16)
    return min(60 * 2**failures, 960) if status == 429 else min(5 * 2**failures, 320)


class Follower:
    """Reads the sampled stream. Times are epoch milliseconds, and money is microdollars.

    `ids` are the latest posts' ids, ascending. They are complete from `since` until `newest`.
    """

    def __init__(self, db: Database, order: Order) -> None:
        self.db, self.order, self._stopping = db, order, threading.Event()
        self.recorder = order.recorder(db)
        self.window = 1000 * order.settings.window_seconds
        self.price = micros(order.settings.stream_price)
        self.ids = np.empty(0, np.int64)
        self.ended: str | None = None
        self.capped = False
        self._heard_at, self._stopped_at = time.monotonic(), 0
        self._unwritten: list[Answer] = []
        self._connected = False
        # An earlier attempt at this job has counted the posts up to here.
        state = ledger.state(db, ledger.LIVE)
        reached = state["streamed_until"]
        self.since = self.newest = self._counted_until = reached if reached > order.asked_at else 0
        # It may have been sent more than it read. Unless X replays that, its margin is written off.
        unread = 0 if self._replay_parameters() else state["margin"]
        self._money_left = ledger.charge_stream(db, ledger.LIVE, unread, 0, self.newest, margin=0)

    def follow(self) -> None:
        """Read until `stop`, or until the stream cannot be had, which `ended` then explains."""
        margin, failures = MARGIN_POSTS * self.price, 0
        if not (tokens := self.order.credentials().usable("app")):
            self.ended = "the stream needs an app's token"
        elif self._money_left < 2 * margin:
            self.ended = f"the stream needs ${2 * margin / 1e6:,.2f} left under the cap"
        else:
            self._charge(0, 0, margin)
        with client.connect(self.order.settings) as http:
            while not (self.ended or self._stopping.is_set()):
                status, before = None, self._heard_at
                with suppress(httpx2.HTTPError, Unavailable):
                    status = self._connect_and_read(http, tokens[0])
                failures = 0 if self._heard_at > before else failures
                self._stopping.wait(0 if self.ended else pause(status, failures))
                failures += 1
        if not self._connected or (self._stopped_at and self.newest >= self._stopped_at):
            self._charge(
                min(self._unread_posts(), max(self._money_left, 0) // (self.price or 1)),
                0,
                margin=0,
            )

    def stop(self) -> None:
        """End `follow` once it has read what X has sent by now, since that is paid for."""
        self._stopped_at = self._stopped_at or now()
        self._stopping.set()

    def is_behind(self, moment: int) -> bool:
        """Whether the stream has not reached `moment`, but can still be expected to."""
        silent = not self._unwritten and time.monotonic() > self._heard_at + PATIENCE_SECONDS
        return not (self.ended or silent) and self.newest < moment

    def _unread_posts(self) -> int:
        """Twice the posts that X will have sent since the newest that was read, to be safe."""
        if not len(self.ids):
            return 0
        rate = len(self.ids) / max(self.newest - int(snowflake.time_of(self.ids[0])), 1000)
        return math.ceil(2 * rate * max(now() - self.newest, 0))

    def _replay_parameters(self) -> dict[str, str]:
        minutes = math.ceil((now() - self.newest) / 60_000)
        return {"backfill_minutes": str(minutes)} if 0 < minutes <= REPLAY_MINUTES else {}

    def _connect_and_read(self, http: httpx2.Client, token: Credential) -> int | None:
        """Read until the connection ends. Return the HTTP status if X refused it."""
        # An attempt that has lost the job may have read on while this one waited to connect.
        reached = ledger.state(self.db, ledger.LIVE)["streamed_until"]
        if reached > max(self.newest, self.order.asked_at):
            self._counted_until = self.newest = reached
        replay = self._replay_parameters()
        with http.stream(
            "GET", PATH, params=STREAM_FIELDS | replay, headers=client.bearer(token)
        ) as response:
            if not response.is_success:
                response.read()
                client.require_credit(response)
                if response.status_code < 500 and response.status_code != 429:
                    self.ended = f"X refuses the stream with the error {response.status_code}"
                return response.status_code
            if not replay:
                self.since = self._counted_until = self.newest = now()
            if not self._connected:  # What is under way when a run ends is billed, but not seen.
                self._connected = True
                self._charge(FLUSH_POSTS, 0, MARGIN_POSTS * self.price)
            self._read(response, token)
        return None

    def _read(self, response: httpx2.Response, token: Credential) -> None:
        due, rest = time.monotonic() + 1, b""
        try:
            # Not by lines of text, which would also end at a post's own line separators.
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    # Other lines keep the connection alive, or announce its end.
                    with suppress(ValueError, AttributeError, LookupError):
                        if (answer := Answer(PATH, json.loads(line))).data[0]["id"].isdecimal():
                            self._unwritten.append(answer)
                if len(self._unwritten) >= FLUSH_POSTS or time.monotonic() > due:
                    self._flush(token)
                    due = time.monotonic() + 1
                if self.ended or (self._stopped_at and not self.is_behind(self._stopped_at)):
                    return
        finally:
            self._flush(token)

    def _flush(self, token: Credential) -> None:
        if not self._unwritten:
            return
        answers.store(self.recorder, self._unwritten)
        posts = [answer.data[0] for answer in self._unwritten]
        new = np.setdiff1d([int(post["id"]) for post in posts], self.ids)
        times = snowflake.time_of(new)
        new = new[(times > self._counted_until) & (times < now() + 60_000)]
        self._count(new)
        ids = np.union1d(self.ids, new)
        oldest = now() - 2 * self.window - (REPLAY_MINUTES + 1) * 60_000
        self.ids = ids[snowflake.time_of(ids) > oldest]
        self.newest = int(snowflake.time_of(self.ids).max(initial=self.newest))
        margin = MARGIN_POSTS * self.price
        self._charge(newly_billed(token, "streamed", posts), len(new), margin)
        # A reader who has fallen behind already owes for more than it has seen.
        if self._money_left < max(margin / 2, self._unread_posts() * self.price):
            self.ended, self.capped = "the stream has reached the cap", True
        self._unwritten, self._heard_at = [], time.monotonic()

    def _count(self, ids: np.ndarray) -> None:
        starts = snowflake.time_of(ids) // self.window * self.window
        for start in np.unique(starts).tolist():
            counts = Counter(snowflake.triplet_of(ids[starts == start]).tolist())
            for before in windows.samples(self.db, start):
                counts.update(dict(zip(before["triplets"], before["counts"], strict=True)))
            windows.save_sample(self.db, ledger.LIVE, start, start + self.window, counts)

    def _charge(self, billed_posts: int, posts: int, margin: int) -> None:
        cost = billed_posts * self.price
        self._money_left = ledger.charge_stream(
            self.db, ledger.LIVE, cost, posts, self.newest, margin
        )
