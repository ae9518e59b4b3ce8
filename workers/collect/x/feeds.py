"""The task manager. A feed turns a collection's cursor into its next requests."""

from collections import Counter
from functools import cached_property
from itertools import pairwise

import numpy as np

from graph.core.clock import now
from graph.core.db import Database
from graph.state.x import ledger, windows
from graph.state.x.ledger import Request
from workers.collect.x import snowflake
from workers.collect.x.endpoints import ENDPOINTS, IDS_PER_CALL
from workers.collect.x.order import Order, kept
from workers.collect.x.samples import FEWEST, Samples
from workers.collect.x.shares import Shares, estimate
from workers.collect.x.stream import Follower

# The most requests that one step makes.
STEP = 200
LIVE_TTL_MS = 3_600_000
# At the tokens' full rate there is no catching up, so a longer gap is left as it is.
LONGEST_LAG_MS = 600_000
# An id is asked for no sooner than this after its time, when X has surely stored its post.
SETTLE_MS = 5000
# The rest of the tokens' rate is for calls that have to be repeated.
USE = 0.99


class Listed:
    """Ids from a file. The cursor counts its rows."""

    backlog = STEP

    def __init__(self, db: Database, order: Order) -> None:
        self.db, self.order, self.ids = db, order, kept(order.table or "")["id"]

    def done(self, cursor: int) -> bool:
        return cursor >= len(self.ids)

    def advance(self, cursor: int) -> None:
        order, is_lookup = self.order, ENDPOINTS[self.order.endpoints[0]].parameter
        size = IDS_PER_CALL if is_lookup else 1
        ids = self.ids.slice(cursor, STEP * size).drop_nulls().to_list()
        requests = []
        for endpoint in order.endpoints:
            own = [id.lstrip("@") for id in ids if id.startswith("@") == (endpoint == "handles")]
            requests += [
                order.request(endpoint, own[i : i + size]) for i in range(0, len(own), size)
            ]
        ledger.extend(self.db, order.collection, cursor, cursor + STEP * size, requests)


class Guesses:
    """Guessed ids. The cursor is a time."""

    def __init__(self, db: Database, order: Order) -> None:
        self.db, self.order, self.length = db, order, 1000 * order.settings.window_seconds
        self.fixed = Shares.ranked(dict(kept(order.table).rows())) if order.table else None

    def done(self, cursor: int) -> bool:
        return self.order.until is not None and cursor >= self.order.until

    @cached_property
    def samples(self) -> Samples:
        return Samples.of(self.db)

    def _end(self, since: int, span: float) -> int:
        """A slice of time stays within its window."""
        window_end = (since // self.length + 1) * self.length
        return min(since + max(round(span), 1), window_end, self.order.until or window_end)

    def _queue(
        self, cursor: int, times: np.ndarray, span: range, shares: Shares, count: int
    ) -> None:
        """Queue `count` guesses at `times`. The stream has the rest of `span`."""
        ids, places = snowflake.guess(shares.triplets, times, count)
        start, weights = span.start // self.length * self.length, shares.shares[places]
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
        part = windows.Slice(
            *(start, start + self.length, span.start, span.stop),
            guessed=float(weights.sum()),
            streamed=len(span) - len(times),
        )
        ledger.extend(self.db, self.order.collection, cursor, span.stop, requests, part)


class Backfill(Guesses):
    """Every millisecond of a past period, for as many triplets as the coverage takes."""

    backlog = STEP
    _planned: tuple[int, Shares] | None = None

    def advance(self, cursor: int) -> None:
        since = max(cursor, self.order.since or 0)
        start = since // self.length * self.length
        if not self._planned or self._planned[0] != start:
            end = start + self.length
            self._planned = start, self.fixed or self.samples.shares(start, end)
            counts = self.samples.within(start, end)
            windows.keep_sample(self.db, self.order.collection, start, end, counts)
        shares = self._planned[1]
        triplets = shares.needed(self.order.coverage or 0)
        span = range(since, self._end(since, STEP * IDS_PER_CALL / triplets))
        self._queue(cursor, np.array(span), span, shares, round(triplets * len(span)))


class Live(Guesses):
    """The present, at the rate that the tokens allow."""

    backlog = 10 * STEP

    def __init__(self, db: Database, order: Order, follower: Follower | None) -> None:
        super().__init__(db, order)
        self.follower, self.credentials = follower, order.credentials()
        self._latest: Shares | None = None

    def advance(self, cursor: int) -> None:
        ledger.expire(self.db, ledger.LIVE)
        if cursor < max(now() - LONGEST_LAG_MS, self.order.asked_at):
            return ledger.extend(self.db, ledger.LIVE, cursor, now(), [])
        rate = USE * self.credentials.calls_per_second(self.order.requests_per_window) / 1000
        calls = min(max(round(rate * min(5000, self.length / 10)), 1), STEP)
        span = range(cursor, self._end(cursor, min(calls / rate, 60_000)))
        if now() < span.stop + SETTLE_MS or not (shares := self._shares(span)):
            return None
        times = np.array(span)
        times = times[~np.isin(times % 1000, self._streamed(span))]
        count = rate * len(span) * IDS_PER_CALL
        if self.order.coverage:
            wanted = self.order.coverage * len(span) - 100 * (len(span) - len(times))
            percent = min(max(wanted, 0) / max(len(times), 1), shares.coverage(np.inf))
            count = min(count, shares.needed(percent) * len(times))
        # A slice is cut to the millisecond, which must not cost a call for a few ids.
        whole = round(count / IDS_PER_CALL) * IDS_PER_CALL
        count = whole if abs(count - whole) <= rate * IDS_PER_CALL else count
        return self._queue(cursor, times, span, shares, round(count))

    def _shares(self, span: range) -> Shares | None:
        """None while the stream has yet to tell."""
        follower = self.follower
        ids = follower.ids if follower else np.empty(0, np.int64)
        if follower and follower.is_behind(span.stop):
            return None
        if self.fixed:
            return self.fixed
        if len(ids) >= FEWEST:
            # The last window says how a datacenter's posts spread, its last tenth how many it has.
            bounds = [span.stop - self.length, span.stop - self.length // 10, span.stop]
            first, recent, last = np.searchsorted(snowflake.time_of(ids), bounds).tolist()
            last = max(last, FEWEST)
            recent = max(min(recent, last - FEWEST), 0)
            triplets = snowflake.triplet_of(ids[:last])
            counts = (Counter(triplets[at:].tolist()) for at in (min(first, recent), recent))
            self._latest = estimate(*counts)
        elif not self._latest and (not follower or follower.ended):
            self._latest = self.samples.shares(span.stop - self.length, span.stop)
        return self._latest

    def _streamed(self, span: range) -> range:
        """The milliseconds of each second that the stream has delivered."""
        follower = self.follower
        if not (follower and follower.since <= span.start and span.stop <= follower.newest):
            return range(0)
        milliseconds = snowflake.time_of(follower.ids) % 1000
        return snowflake.sampled_milliseconds(np.bincount(milliseconds, minlength=1000))
