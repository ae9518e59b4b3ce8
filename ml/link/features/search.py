"""Searches that the compiled routines share."""

import numpy as np

from graph.snapshot.arrays import Events, Follows, History, Index
from ml.core.compiling import allocating, subroutine, wide


@subroutine
def below(values: np.ndarray, low: int, high: int, limit: int) -> int:
    """The end of the part of the sorted `values[low:high]` that is strictly below `limit`."""
    low, high = wide(low), wide(high)
    if low == high or values[high - 1] < limit:
        return high
    # Without a branch to mispredict. Unsigned places spare numba its check for negative ones.
    place, size = np.uint64(low), np.uint64(high - low)
    while size > 1:
        half = size >> np.uint64(1)
        place += half * np.uint64(values[place + half - np.uint64(1)] < limit)
        size -= half
    return wide(int(place))


@subroutine
def onward(values: np.ndarray, low: int, limit: int) -> int:
    """`below` in all that follows `low`, for an answer that is likely to be near it."""
    step = 4
    while low + step < len(values) and values[low + step] < limit:
        low, step = low + step, step * 4
    return below(values, low, min(low + step, len(values)), limit)


@subroutine
def latest(index: Index, key: int, cut: int, most: int) -> tuple[int, int]:
    """The span of `index.items` that holds the key's last `most` rows below `cut`."""
    first = wide(index.start[key])
    end = below(index.items, first, index.end[key], cut)
    return max(first, end - most), end


@subroutine
def count(index: Index, key: int, cut: int) -> int:
    """How many of the key's rows are below `cut`."""
    return below(index.items, index.start[key], index.end[key], cut) - index.start[key]


@subroutine
def follows_by(follows: Follows, src: int, dst: int, at: int) -> bool:
    """Whether `src` followed `dst` strictly before `at`."""
    low, high = wide(follows.pairs.start[src]), wide(follows.pairs.end[src])
    while low < high:
        middle = (low + high) >> 1
        row = follows.pairs.items[middle]
        if follows.dst[row] == dst:
            return follows.at[row] < at
        if follows.dst[row] < dst:
            low = middle + 1
        else:
            high = middle
    return False


@subroutine
def observation(history: History, node: int, at: int, late: bool) -> int:
    """The row of the last observation at or before `at`; with `late` else the first; else -1."""
    first, last = wide(history.start[node]), wide(history.end[node])
    end = below(history.at, first, last, at + 1)
    if end > first:
        return end - 1
    return first if late and last > first else -1


@subroutine
def shared(entities: Index, tweet: int, others: Index, other: int) -> int:
    """How many entities, such as hashtags, two tweets have in common."""
    common = 0
    for i in range(entities.start[tweet], entities.end[tweet]):
        for j in range(others.start[other], others.end[other]):
            common += entities.items[i] == others.items[j]
    return common


@allocating
def latest_rows(
    index: Index, nodes: np.ndarray, cuts: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The latest rows of each node, and the place in `nodes` that each belongs to."""
    room = np.minimum(index.end[nodes] - index.start[nodes], most).sum()
    rows, owner = np.empty(room, np.int64), np.empty(room, np.int64)
    size = 0
    for i in range(len(nodes)):
        first, end = latest(index, nodes[i], cuts[i], most)
        for place in range(end - 1, first - 1, -1):
            rows[size], owner[size] = index.items[place], i
            size += 1
    return rows[:size], owner[:size]


def latest_events(
    events: Events, index: Index, nodes: np.ndarray, times: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """`latest_rows` of one of the events' indexes, strictly before each of `times`."""
    return latest_rows(index, nodes.astype(np.int64), np.searchsorted(events.at, times), most)
