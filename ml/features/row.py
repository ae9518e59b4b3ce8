"""All features in one compiled call, as handing over the snapshot's arrays takes a while."""

import numpy as np

from graph.snapshot.arrays import Arrays, Content
from ml.features import counters, overlap, standing
from ml.features.circle import Circle
from ml.features.search import compiled

PARTS = (counters, standing, overlap)
NAMES = counters.NAMES + standing.NAMES + overlap.NAMES
_STANDING, _OVERLAP = len(counters.NAMES), len(counters.NAMES) + len(standing.NAMES)


@compiled
def fill(
    arrays: Arrays,
    content: Content,
    users: np.ndarray,
    tweets: np.ndarray,
    nodes: np.ndarray,
    times: np.ndarray,
    wanted: tuple[bool, bool, bool],
    late: bool,
    circle: Circle,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write the `wanted` PARTS of NAMES to the zeroed `out`. `scratch` is as long as HISTORY."""
    if wanted[0]:
        counters.fill(arrays, content, users, tweets, nodes, times, scratch, out)
    if wanted[1]:
        standing.fill(arrays, content, users, tweets, nodes, times, late, out, _STANDING)
    if wanted[2]:
        overlap.fill(arrays, content, users, tweets, nodes, times, circle, scratch, out, _OVERLAP)
