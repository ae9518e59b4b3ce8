"""When each account acts: how evenly, and whether it ever rests."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import DAY, HOUR
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import WHOLE, Cut

# A shorter gap lies within one sitting, where people are regular too.
SHORTEST_GAP = 30_000
# Gaps are alike if the longest is at most this many times the shortest.
ALIKE = 1.2
MIN_GAPS = 20
NIGHT_HOURS = 6
MIN_ACTIVE_HOURS = 60


class Timing(NamedTuple):
    """Float arrays [users + 1], the blank row last. All but the counts are NaN with too few."""

    actions: np.ndarray  # distinct times of posts and engagements
    gaps: np.ndarray  # pauses between them of SHORTEST_GAP or more
    median_gap: np.ndarray  # seconds
    burstiness: np.ndarray  # -1 for even gaps, 0 for random ones, towards 1 for bursts
    clockwork: np.ndarray  # the largest share of gaps that are alike
    active_hours: np.ndarray  # clock hours with an action
    no_sleep: np.ndarray  # activity in the quietest NIGHT_HOURS of the day; 1 is the day's average


def timing(snapshot: Snapshot, cut: Cut = WHOLE) -> Timing:
    """Measure the rhythm and the rest of every account, from its dated acts in the slice."""
    events = snapshot.arrays.events
    size, rows = len(events.of_user.start) - 1, events.of_user.items
    acts = pl.DataFrame({name: getattr(events, name)[rows] for name in ("user", "tweet", "at")})
    acts = cut.apply(acts, users=["user"], tweets=["tweet"])
    user, at = acts["user"].to_numpy().astype(np.int64), acts["at"].to_numpy()
    # Where most times are midnight, those are dates, and would pass for a daily timer.
    if 2 * np.count_nonzero(timed := at % DAY != 0) < len(at):
        user, at = user[timed], at[timed]
    user, at = _distinct(user, at)
    gap = np.diff(at)
    paused = (np.diff(user) == 0) & (gap >= SHORTEST_GAP)
    return Timing(
        np.bincount(user, minlength=size).astype(float),
        *_rhythm(user[1:][paused], gap[paused] / 1000, size),
        *_rest(*_distinct(user, at // HOUR), size),
    )


def _distinct(user: np.ndarray, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop repeats from rows sorted by both."""
    new = (np.diff(user, prepend=-1) != 0) | (np.diff(value, prepend=0) != 0)
    return user[new], value[new]


def _rhythm(
    user: np.ndarray, gap: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`gaps`, `median_gap`, `burstiness` and `clockwork` of `Timing`, from gaps in seconds."""
    count = np.bincount(user, minlength=size)
    median, burstiness, clockwork = np.full((3, size), np.nan)
    known, of_known = count >= MIN_GAPS, count[user] >= MIN_GAPS
    if known.any():
        # Gaps in fine steps of their logarithm, under their user, so that one sort orders both.
        key = user[of_known] << 32 | (np.log(gap[of_known]) * 2**20).astype(np.int64)
        order = np.argsort(key)
        key, gap, n = key[order], gap[of_known][order], count[known]
        first = np.cumsum(n) - n
        alike = np.searchsorted(key, key + int(np.log(ALIKE) * 2**20), "right")
        clockwork[known] = (np.maximum.reduceat(alike - np.arange(len(key)), first) - 1) / (n - 1)
        median[known] = (gap[first + (n - 1) // 2] + gap[first + n // 2]) / 2
        mean = np.add.reduceat(gap, first) / n
        spread = np.sqrt(np.add.reduceat((gap - np.repeat(mean, n)) ** 2, first) / n)
        burstiness[known] = (spread - mean) / (spread + mean)
    return count.astype(float), median, burstiness, clockwork


def _rest(user: np.ndarray, hour: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """`active_hours` and `no_sleep` of `Timing`, from each user's distinct active hours.

    The quietest stretch may start at any hour, so no time zone is needed.
    """
    count = np.bincount(user, minlength=size)
    known, of_known = count >= MIN_ACTIVE_HOURS, count[user] >= MIN_ACTIVE_HOURS
    cell = (np.cumsum(known) - 1)[user[of_known]] * 24 + hour[of_known] % 24
    by_hour = np.bincount(cell, minlength=24 * known.sum()).reshape(-1, 24)
    nights = np.sum([np.roll(by_hour, shift, axis=1) for shift in range(NIGHT_HOURS)], axis=0)
    no_sleep = np.full(size, np.nan)
    no_sleep[known] = nights.min(axis=1) / count[known] * 24 / NIGHT_HOURS
    return count.astype(float), no_sleep
