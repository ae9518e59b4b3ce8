"""Find the accounts whose actions on one item fall within the window of each other."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import TooLarge
from graph.snapshot.arrays import Index, expanded, index

# An action with more than this many others in its window is part of a viral moment.
CROWD = 1000
# Matches listed at a time, and the most of one account and of all.
CHUNK = 1_000_000
ACCOUNT_MATCHES, ALL_MATCHES = 100_000_000, 5_000_000_000
TOO_MANY = "Too many accounts act together to list them; shorten --window or raise --min-weight."


class Spans(NamedTuple):
    """For each action [actions], a range of rows `low:high`, which includes its own."""

    low: np.ndarray
    high: np.ndarray

    def others(self) -> np.ndarray:
        return self.high - self.low - 1


class ActionIndex(NamedTuple):
    """Actions sorted by item and time. `rows` and `timeline` list them by user."""

    user: np.ndarray
    item: np.ndarray
    at: np.ndarray
    post: np.ndarray
    near: Spans  # on the same item, within the window
    rows: Index  # ascending
    timeline: np.ndarray  # as `rows.items`, but in order of time within a user


def by_item(actions: pl.DataFrame) -> pl.DataFrame:
    """Sort actions that are in order of time by item. The column `turn` is their former row."""
    item = actions["item"].to_numpy()
    order = index(item, np.arange(len(item)), item.max(initial=0) + 1).items
    return actions[order].with_columns(turn=order)


def repeaters(actions: pl.DataFrame, min_weight: int) -> np.ndarray:
    """The mask of the actions whose account has at least `min_weight`, as an edge needs."""
    user = actions["user"].to_numpy()
    return np.bincount(user)[user] >= min_weight


def spans(item: np.ndarray, at: np.ndarray, window: int) -> Spans:
    """For actions sorted by item and time, the rows on the same item within `window` ms."""
    # A clock that skips long pauses and jumps between items lets one search serve them all.
    step = np.minimum(np.diff(at, prepend=at[:1]), window + 1)
    step[np.diff(item, prepend=item[:1]) != 0] = window + 1
    clock = np.cumsum(step)
    return Spans(
        np.searchsorted(clock, clock - window), np.searchsorted(clock, clock + window, "right")
    )


def indexed(actions: pl.DataFrame, window: int) -> ActionIndex:
    """Index actions that `by_item` has sorted. `window` is in milliseconds."""
    user, item, at, post, turn = (
        actions[name].cast(pl.Int64).to_numpy(writable=True)
        for name in ("user", "item", "at", "post", "turn")
    )
    rows = index(user, np.arange(len(user)), user.max(initial=0) + 1)
    return ActionIndex(
        user, item, at, post, spans(item, at, window), rows, np.argsort(user << 32 | turn)
    )


def candidates(
    actions: ActionIndex, skipped: np.ndarray, min_weight: np.ndarray | int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield accounts `a`, partners `b` (ascending) and how many of a's posts b matches.

    Pairs come in both directions, and an account is its own partner. Only pairs with `min_weight`
    (one number, or one an account) are yielded, and the `skipped` actions of a do not count.
    """
    rows = actions.timeline[~skipped[actions.timeline]]
    min_weight = np.broadcast_to(min_weight, len(actions.rows.start) - 1)
    matches = np.bincount(actions.user[rows], actions.near.others()[rows] + 1, len(min_weight))
    if matches.max() > ACCOUNT_MATCHES or matches.sum() > ALL_MATCHES:
        raise TooLarge(TOO_MANY)
    chunk = (np.cumsum(matches) // CHUNK)[actions.user[rows]]
    for part in np.split(rows, np.flatnonzero(np.diff(chunk)) + 1):
        new = _starts(actions.user[part] << 32 | actions.post[part])
        places, others = expanded(actions.near.low[part], actions.near.high[part])
        # Posts are numbered in the order of their accounts, so this sorts by b, a and post.
        keys = np.sort(actions.user[others] << 32 | (np.cumsum(new) - 1)[places])
        keys = keys[_starts(keys)]
        a, b = actions.user[part][new][keys & 0xFFFFFFFF], keys >> 32
        first = np.flatnonzero(_starts(b << 32 | a))
        weight = np.diff(first, append=len(keys))
        heavy = weight >= min_weight[a[first]]
        yield a[first[heavy]], b[first[heavy]], weight[heavy]


def _starts(values: np.ndarray) -> np.ndarray:
    """The mask of the first value in each run of equal ones."""
    new = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=new[1:])
    return new
