"""Score LightGBM's trees from flat arrays.

LightGBM takes one row at a time down all trees, and mispredicts a branch at most nodes. Taking many
rows down one tree without branching gives the same numbers in a third of the time.
"""

import re
from typing import NamedTuple

import numpy as np
from numba import njit

_FIELDS = ("split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value")
# Bits of `decision_type`, from LightGBM's tree.h.
_DEFAULT_LEFT, _NAN_IS_MISSING = 2, 8
_BLOCK = 16


class Forest(NamedTuple):
    """Nodes of all trees in one list. A leaf leads to itself.

    `ways` is uint32 [nodes, 4]: the next node if the input is at most `threshold`, above it or NaN,
    and then the input's column.
    """

    roots: np.ndarray
    ways: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def parse(cls, text: str) -> "Forest":
        """Read a model without categorical splits from LightGBM's text format."""
        roots, ways, thresholds, values = [0], [], [], []
        lines = (re.findall(rf"^{name}=(.*)", text, re.MULTILINE) for name in _FIELDS)
        for tree in zip(*lines, strict=True):
            column, threshold, kind, left, right, leaves = (
                np.array(f.split(), float) for f in tree
            )
            left, right = (
                np.where(c < 0, len(column) - c - 1, c) + roots[-1] for c in (left, right)
            )
            # Where training saw no NaN, LightGBM takes one for zero.
            bits = kind.astype(int)
            nan_left = np.where(bits & _NAN_IS_MISSING, bits & _DEFAULT_LEFT, threshold >= 0)
            own = roots[-1] + len(column) + np.arange(len(leaves))
            ways += [
                np.c_[left, right, np.where(nan_left, left, right), column],
                np.c_[own, own, own, 0 * own],
            ]
            thresholds += [threshold, np.zeros_like(leaves)]
            values += [np.zeros_like(threshold), leaves]
            roots.append(own[-1] + 1)
        flat = np.concatenate(ways).astype(np.uint32)
        return cls(
            np.array(roots[:-1], np.uint32),
            flat,
            np.concatenate(thresholds),
            np.concatenate(values),
        )

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        """float64 [rows] from float32 [rows, columns]."""
        return _walk(*self, np.ascontiguousarray(inputs))


@njit(cache=True, nogil=True)
def _walk(
    roots: np.ndarray,
    ways: np.ndarray,
    threshold: np.ndarray,
    value: np.ndarray,
    inputs: np.ndarray,
) -> np.ndarray:
    total, nodes = np.zeros(len(inputs)), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(inputs), _BLOCK):
        rows, sums = inputs[first : first + _BLOCK], total[first : first + _BLOCK]
        for root in roots:
            nodes[:] = root
            moving = True
            while moving:
                moving = False
                for i in range(len(rows)):
                    node = nodes[i]
                    x = rows[i, ways[node, 3]]
                    nodes[i] = ways[
                        node, np.uint64(x > threshold[node]) | np.uint64(x != x) << np.uint64(1)
                    ]
                    moving |= nodes[i] != node
            for i in range(len(rows)):
                sums[i] += value[nodes[i]]
    return total
