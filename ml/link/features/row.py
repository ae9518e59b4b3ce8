"""All features in one compiled call, as handing over the snapshot's arrays takes a while."""

from collections.abc import Sequence

import numpy as np

from graph.snapshot.arrays import Arrays, Content
from ml.link.features import counters, overlap, standing
from ml.link.features.circle import Circle
from ml.link.features.search import compiled

NAMES = counters.NAMES + standing.NAMES + overlap.NAMES
_STANDING, _OVERLAP = len(counters.NAMES), len(counters.NAMES) + len(standing.NAMES)


def needs(names: Sequence[str]) -> tuple[int, bool, bool]:
    stands, overlaps = (not set(names).isdisjoint(part.NAMES) for part in (standing, overlap))
    return counters.needs(names), stands, overlaps


@compiled
def fill(
    arrays: Arrays,
    content: Content,
    users: np.ndarray,
    tweets: np.ndarray,
    nodes: np.ndarray,
    times: np.ndarray,
    needed: tuple[int, bool, bool],
    late: bool,
    circle: Circle,
    scratch: np.ndarray,
    block: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write `columns` of NAMES to `rows` of `out`, a `block` [any, NAMES] of pairs at a time.

    `scratch` is as long as HISTORY.
    """
    for first in range(0, len(users), len(block)):
        end = min(first + len(block), len(users))
        pairs = users[first:end], tweets[first:end], nodes[first:end], times[first:end]
        for i in range(end - first):
            for column in range(block.shape[1]):
                block[i, column] = 0
        if needed[0]:
            counters.fill(arrays, content, *pairs, needed[0], scratch, block)
        if needed[1]:
            standing.fill(arrays, content, *pairs, late, block, _STANDING)
        if needed[2]:
            overlap.fill(arrays, content, *pairs, circle, scratch, block, _OVERLAP)
        for i in range(end - first):
            found, row = block[i], out[rows[first + i]]
            for place in range(len(columns)):
                row[place] = found[columns[place]]
