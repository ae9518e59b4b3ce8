"""Find the accounts whose actions on one item fall within the window of each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import TooLarge
from graph.snapshot.arrays import Index, index

# An action with more than this many others in its window is part of a viral moment.
CROWD = 1000
# Matches listed at a time, and the most of one account and of all.
CHUNK = 1_000_000
ACCOUNT_MATCHES, ALL_MATCHES = 100_000_000, 5_000_000_000
TOO_MANY = "Too many accounts act together to list them; shorten --window or raise --min-weight."


class Spans(NamedTuple):
    """For each action, the rows `low:high`, which include its own."""

    low: np.ndarray
    high: np.ndarray

    def others(self) -> np.ndarray:
        return self.high - self.low - 1


class Acts(NamedTuple):
    """Actions sorted by item and time. `rows` and `timeline` list them by user."""

    user: np.ndarray
    item: np.ndarray
    at: np.ndarray
    post: np.ndarray
    near: Spans  # on the same item, within the window
    rows: Index  # ascending
    timeline: np.ndarray  # as `rows.items`, but in order of time within a user


def by_item(actions: pl.DataFrame) -> pl.DataFrame:
    """Sort actions that are in order of time, and keep that order as `turn`."""
    item = actions["item"].to_numpy()
    order = index(item, np.arange(len(item)), item.max(initial=0) + 1).items
    return actions[order].with_columns(turn=order)


def repeaters(actions: pl.DataFrame, least: int) -> np.ndarray:
    """Which rows are of accounts with enough actions to have an edge."""
    user = actions["user"].to_numpy()
    return np.bincount(user)[user] >= least


def spans(item: np.ndarray, at: np.ndarray, window: int) -> Spans:
    # A clock that skips long pauses and jumps between items lets one search serve them all.
    step = np.minimum(np.diff(at, prepend=at[:1]), window + 1)
    step[np.diff(item, prepend=item[:1]) != 0] = window + 1
    clock = np.cumsum(step)
    return Spans(
        np.searchsorted(clock, clock - window), np.searchsorted(clock, clock + window, "right")
    )


def indexed(actions: pl.DataFrame, window: int) -> Acts:
    """`actions` as `by_item` gives them."""
    user, item, at, post, turn = (
        actions[name].cast(pl.Int64).to_numpy(writable=True)
        for name in ("user", "item", "at", "post", "turn")
    )
    rows = index(user, np.arange(len(user)), user.max(initial=0) + 1)
    return Acts(user, item, at, post, spans(item, at, window), rows, np.argsort(user << 32 | turn))


def expanded(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every number in each `low:high`, after the place of its span."""
    sizes = high - low
    places = np.repeat(np.arange(len(sizes)), sizes)
    return places, np.arange(len(places)) + np.repeat(high - np.cumsum(sizes), sizes)


def candidates(
    acts: Acts, skipped: np.ndarray, least: np.ndarray | int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield accounts `a`, partners `b` (ascending) and how many of a's posts b matches.

    Pairs come in both directions, and an account is its own partner. Only pairs with `least`
    (which may be one number an account) are yielded, and the `skipped` actions of a do not count.
    """
    rows = acts.timeline[~skipped[acts.timeline]]
    least = np.broadcast_to(least, len(acts.rows.start) - 1)
    matches = np.bincount(acts.user[rows], acts.near.others()[rows] + 1, len(least))
    if matches.max() > ACCOUNT_MATCHES or matches.sum() > ALL_MATCHES:
        raise TooLarge(TOO_MANY)
    chunk = (np.cumsum(matches) // CHUNK)[acts.user[rows]]
    for part in np.split(rows, np.flatnonzero(np.diff(chunk)) + 1):
        new = _starts(acts.user[part] << 32 | acts.post[part])
        places, others = expanded(acts.near.low[part], acts.near.high[part])
        # Posts are numbered in the order of their accounts, so this sorts by b, a and post.
        found = np.sort(acts.user[others] << 32 | (np.cumsum(new) - 1)[places])
        found = found[_starts(found)]
        a, b = acts.user[part][new][found & 0xFFFFFFFF], found >> 32
        first = np.flatnonzero(_starts(b << 32 | a))
        weight = np.diff(first, append=len(found))
        kept = weight >= least[a[first]]
        yield a[first[kept]], b[first[kept]], weight[kept]


def _starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new
