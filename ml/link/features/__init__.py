"""Point-in-time features of (reader, tweet, at), the same for training and serving.

They come from events strictly before `at`, and from counts observed at or before it. Stored models
pick them by name, so a feature never changes its meaning: a new meaning takes a new name.
"""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from joblib import cpu_count

from graph.snapshot.arrays import Arrays
from ml.link.features import overlap, row
from ml.link.features.peers import HISTORY, PeerTable
from ml.link.pairs import Pairs

NAMES = row.NAMES
TWO_HOP = overlap.NAMES
# These follow the graph's growth, so they would mostly tell a model the date.
_DRIFTING = re.compile(
    r"graph_(?!engagements_(10m|1h)).*|language_(?!.*_(lift|share)$).*|.*_rate"
    r"|(?!language|domain|hashtag).*_impression_share"
)
# What our own models learn from.
INPUTS = tuple(name for name in NAMES if not _DRIFTING.fullmatch(name))

# Pairs for a thread at a time, and as many as fit the processor's cache.
_CHUNK, _BLOCK = 4096, 256


def compute(
    arrays: Arrays, pairs: Pairs, names: Sequence[str] = NAMES, *, late_profiles: bool = False
) -> np.ndarray:
    """float32 [pairs, names], NaN where unknown. No row depends on another."""
    columns, needed = _columns(tuple(names))
    out = np.empty((len(pairs), len(columns)), np.float32)
    # Neighbouring rows with the same time and reader share most of their work.
    order = np.argsort(pairs.at << 16 | pairs.user.astype(np.uint16))

    def fill(first: int) -> None:
        rows = order[first : first + _CHUNK]
        block = np.empty((min(len(rows), _BLOCK) or 1, len(NAMES)), np.float32)
        scratch = PeerTable.scratch(), np.empty(HISTORY, np.int64), block
        part = pairs.columns(arrays, rows)
        row.fill(arrays, part, needed, late_profiles, *scratch, rows, columns, out)

    if len(pairs) <= _CHUNK:
        fill(0)
    else:
        with ThreadPoolExecutor(cpu_count()) as pool:
            list(pool.map(fill, range(0, len(pairs), _CHUNK)))
    return out


@cache
def _columns(names: tuple[str, ...]) -> tuple[np.ndarray, tuple[int, bool, bool]]:
    return np.array([NAMES.index(name) for name in names], np.uint32), row.needs(names)
