"""Feeds: each turns a collection's cursor into its next requests.

`advance` queues the next step and moves the cursor. It is called while fewer than `backlog`
requests are pending.
"""

from collections import Counter
from functools import cached_property
from itertools import pairwise

import numpy as np

from graph.core.clock import now
from graph.core.db import Database
from graph.state.x import ledger, windows
from graph.state.x.requests import Request, enqueue, expire
from workers.collect.x import snowflake
from workers.collect.x.endpoints import ENDPOINTS, IDS_PER_CALL
from workers.collect.x.order import Order, load_table
from workers.collect.x.samples import MIN_POSTS, Samples
from workers.collect.x.shares import Shares, estimate
from workers.collect.x.stream import Follower

REQUESTS_PER_STEP = 200
LIVE_TTL_MS = 3_600_000
# At the tokens' full rate there is no catching up, so a longer gap is left as it is.
LONGEST_LAG_MS = 600_000
# An id is asked for no sooner than this after its time, when X has surely stored its post.
SETTLE_MS = 5000
# The rest of the tokens' rate is for calls that have to be repeated.
RATE_SHARE = 0.99


class IdList:
    """Ids from a file. The cursor counts its rows."""

    backlog = REQUESTS_PER_STEP

    def __init__(self, db: Database, order: Order) -> None:
        self.db, self.order, self.ids = db, order, load_table(order.table or "")["id"]

    def done(self, cursor: int) -> bool:
        return cursor >= len(self.ids)

    def advance(self, cursor: int) -> None:
        order, is_lookup = self.order, ENDPOINTS[self.order.endpoints[0]].parameter
        size = IDS_PER_CALL if is_lookup else 1
        ids = self.ids.slice(cursor, REQUESTS_PER_STEP * size).drop_nulls().to_list()
        requests = []
        for endpoint in order.endpoints:
            names = [id.lstrip("@") for id in ids if id.startswith("@") == (endpoint == "handles")]
            requests += [
                order.request(endpoint, names[i : i + size]) for i in range(0, len(names), size)
            ]
        enqueue(self.db, order.collection, cursor, cursor + REQUESTS_PER_STEP * size, requests)


class Guesses:
    """Guessed Snowflake ids. The cursor is a time in epoch milliseconds."""

    def __init__(self, db: Database, order: Order) -> None:
        self.db, self.order, self.window_ms = db, order, 1000 * order.settings.window_seconds
        self.fixed_shares = (
            Shares.ranked(dict(load_table(order.table).rows())) if order.table else None
        )

    def done(self, cursor: int) -> bool:
        return self.order.until is not None and cursor >= self.order.until

    @cached_property
    def samples(self) -> Samples:
        return Samples.of(self.db)

    def _interval_end(self, since: int, span: float) -> int:
        """The end of an interval of `span` milliseconds, cut at the end of its window."""
        window_end = (since // self.window_ms + 1) * self.window_ms
        return min(since + max(round(span), 1), window_end, self.order.until or window_end)

    def _enqueue(
        self, cursor: int, times: np.ndarray, span: range, shares: Shares, count: int
    ) -> None:
        """Queue `count` guesses at `times`. The stream covers the other milliseconds of `span`."""
        ids, ranks = snowflake.guess(shares.triplets, times, count)
        start, weights = span.start // self.window_ms * self.window_ms, shares.shares[ranks]
        requests = [
            Request(
                "tweets",
                list(map(str, ids[first:last].tolist())),
                last - first,
                window=start,
                weight=float(weights[first:last].mean()),
                expires=span.stop + LIVE_TTL_MS if self.order.live else None,
            )
            for first, last in pairwise([*range(0, len(ids), IDS_PER_CALL), len(ids)])
        ]
        interval = windows.Interval(
            *(start, start + self.window_ms, span.start, span.stop),
            guessed=float(weights.sum()),
            streamed=len(span) - len(times),
        )
        enqueue(self.db, self.order.collection, cursor, span.stop, requests, interval)


class Backfill(Guesses):
    """Every millisecond of a past period, for as many triplets as the coverage takes."""

    backlog = REQUESTS_PER_STEP
    _planned: tuple[int, Shares] | None = None

    def advance(self, cursor: int) -> None:
        since = max(cursor, self.order.since or 0)
        start = since // self.window_ms * self.window_ms
        if not self._planned or self._planned[0] != start:
            end = start + self.window_ms
            self._planned = start, self.fixed_shares or self.samples.shares(start, end)
            counts = self.samples.within(start, end)
            windows.save_sample(self.db, self.order.collection, start, end, counts)
        shares = self._planned[1]
        triplets = shares.needed(self.order.coverage or 0)
        span = range(since, self._interval_end(since, REQUESTS_PER_STEP * IDS_PER_CALL / triplets))
        self._enqueue(cursor, np.array(span), span, shares, round(triplets * len(span)))


class Live(Guesses):
    """The present, at the rate that the tokens allow."""

    backlog = 10 * REQUESTS_PER_STEP

    def __init__(self, db: Database, order: Order, follower: Follower | None) -> None:
        super().__init__(db, order)
        self.follower, self.credentials = follower, order.credentials()
        self._latest: Shares | None = None

    def advance(self, cursor: int) -> None:
        expire(self.db, ledger.LIVE)
        if cursor < max(now() - LONGEST_LAG_MS, self.order.asked_at):
            return enqueue(self.db, ledger.LIVE, cursor, now(), [])
        rate = RATE_SHARE * self.credentials.calls_per_second(self.order.requests_per_window) / 1000
        calls = min(max(round(rate * min(5000, self.window_ms / 10)), 1), REQUESTS_PER_STEP)
        span = range(cursor, self._interval_end(cursor, min(calls / rate, 60_000)))
        if now() < span.stop + SETTLE_MS or not (shares := self._shares(span)):
            return None
        times = np.array(span)
        times = times[~np.isin(times % 1000, self._streamed(span))]
        count = rate * len(span) * IDS_PER_CALL
        if self.order.coverage:
            wanted = self.order.coverage * len(span) - 100 * (len(span) - len(times))
            percent = min(max(wanted, 0) / max(len(times), 1), shares.coverage(np.inf))
            count = min(count, shares.needed(percent) * len(times))
        # An interval is cut to the millisecond, which must not cost a call for a few ids.
        whole = round(count / IDS_PER_CALL) * IDS_PER_CALL
        count = whole if abs(count - whole) <= rate * IDS_PER_CALL else count
        return self._enqueue(cursor, times, span, shares, round(count))

    def _shares(self, span: range) -> Shares | None:
        """The triplets' shares around `span`; None while the stream has not got that far."""
        follower = self.follower
        ids = follower.ids if follower else np.empty(0, np.int64)
        if follower and follower.is_behind(span.stop):
            return None
        if self.fixed_shares:
            return self.fixed_shares
        if len(ids) >= MIN_POSTS:
            # The last window shows how each datacenter's posts spread over its servers, and the
            # window's last tenth how many posts each datacenter has.
            bounds = [span.stop - self.window_ms, span.stop - self.window_ms // 10, span.stop]
            first, recent, last = np.searchsorted(snowflake.time_of(ids), bounds).tolist()
            last = max(last, MIN_POSTS)
            recent = max(min(recent, last - MIN_POSTS), 0)
            triplets = snowflake.triplet_of(ids[:last])
            counts = (Counter(triplets[at:].tolist()) for at in (min(first, recent), recent))
            self._latest = estimate(*counts)
        elif not self._latest and (not follower or follower.ended):
            self._latest = self.samples.shares(span.stop - self.window_ms, span.stop)
        return self._latest

    def _streamed(self, span: range) -> range:
        """The milliseconds of each second that the stream has delivered."""
        follower = self.follower
        if not (follower and follower.since <= span.start and span.stop <= follower.newest):
            return range(0)
        milliseconds = snowflake.time_of(follower.ids) % 1000
        return snowflake.sampled_milliseconds(np.bincount(milliseconds, minlength=1000))
