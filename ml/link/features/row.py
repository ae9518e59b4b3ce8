"""All features in one compiled call, as handing over the snapshot's arrays takes a while."""

from collections.abc import Sequence

import numpy as np

from graph.snapshot.arrays import Arrays
from ml.core.compiling import compiled
from ml.link.features import attributes, counters, overlap
from ml.link.features.peers import PeerTable
from ml.link.pairs import PairColumns

NAMES = counters.NAMES + attributes.NAMES + overlap.NAMES
_ATTRIBUTES, _OVERLAP = len(counters.NAMES), len(counters.NAMES) + len(attributes.NAMES)


def needs(names: Sequence[str]) -> tuple[int, bool, bool]:
    """What to compute for `names`: `counters.needs`, any attribute, and any overlap."""
    attribute, two_hop = (not set(names).isdisjoint(part.NAMES) for part in (attributes, overlap))
    return counters.needs(names), attribute, two_hop


@compiled
def fill(
    arrays: Arrays,
    pairs: PairColumns,
    needed: tuple[int, bool, bool],
    late: bool,
    peers: PeerTable,
    scratch: np.ndarray,
    block: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write `columns` of NAMES to `rows` of `out`, a `block` [any, NAMES] of pairs at a time.

    `scratch` is as long as HISTORY.
    """
    content, users, tweets, nodes, times = pairs
    for first in range(0, len(users), len(block)):
        end = min(first + len(block), len(users))
        part = content, users[first:end], tweets[first:end], nodes[first:end], times[first:end]
        for i in range(end - first):
            for column in range(block.shape[1]):
                block[i, column] = 0
        if needed[0]:
            counters.fill(arrays, part, needed[0], scratch, block)
        if needed[1]:
            attributes.fill(arrays, part, late, block, _ATTRIBUTES)
        if needed[2]:
            overlap.fill(arrays, part, peers, scratch, block, _OVERLAP)
        for i in range(end - first):
            values, row = block[i], out[rows[first + i]]
            for place in range(len(columns)):
                row[place] = values[columns[place]]
