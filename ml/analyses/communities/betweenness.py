"""Betweenness by Brandes' (2001) method. igraph's takes several times as long, on one core."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from graph.snapshot.arrays import index
from ml.core.compiling import allocating

# The sources are always split alike, so the sums do not depend on the number of cores.
PARTS = 8


def paths_through(size: int, src: np.ndarray, dst: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """float64 [size]: over all sources and targets, the shares of shortest paths through each node.

    The edges have no direction, and each pair of nodes has at most one.
    """
    neighbours = index(np.append(src, dst), np.append(dst, src), size)
    from_sources = partial(_dependencies, neighbours.start, neighbours.items)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return np.sum([*pool.map(from_sources, np.array_split(sources, PARTS))], axis=0)


@allocating
def _dependencies(start: np.ndarray, neighbours: np.ndarray, sources: np.ndarray) -> np.ndarray:
    size = len(start) - 1
    total, paths, onward = np.zeros(size), np.zeros(size), np.zeros(size)
    depth, queue = np.full(size, -1, np.int32), np.empty(size, np.int32)
    # The edges of the shortest paths, in the order in which the search met them.
    steps = np.empty((len(neighbours) // 2 + 1, 2), np.int32)
    for source in sources:
        queue[0], depth[source], paths[source] = source, 0, 1
        visited, reached, taken = 0, 1, 0
        while visited < reached:
            node = queue[visited]
            visited, deeper = visited + 1, depth[node] + 1
            for place in range(start[node], start[node + 1]):
                other = neighbours[place]
                if depth[other] < 0:
                    queue[reached], depth[other] = other, deeper
                    reached += 1
                # Without a branch, which the processor would guess wrong half of the time.
                steps[taken, 0], steps[taken, 1] = node, other
                taken += depth[other] == deeper
        for step in range(taken):
            paths[steps[step, 1]] += paths[steps[step, 0]]
        for step in range(taken - 1, -1, -1):
            other = steps[step, 1]
            onward[steps[step, 0]] += 1 / paths[other] + onward[other]
        onward[source] = 0
        for node in queue[:reached]:
            total[node] += paths[node] * onward[node]
            depth[node], paths[node], onward[node] = -1, 0, 0
    return total
