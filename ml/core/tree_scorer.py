"""Score LightGBM's trees from flat arrays.

LightGBM takes one row at a time down all trees, and mispredicts a branch at most nodes. Putting
each split to many rows at once has no branch, and gives the same numbers from vector instructions.
"""

import re
from typing import NamedTuple

import numpy as np

from ml.core.compiling import allocating

_FIELDS = ("split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value")
# Bits of `decision_type`, from LightGBM's tree.h.
_DEFAULT_LEFT, _NAN_IS_MISSING = 2, 8
_LANES = 64
_LOWEST, _HIGHEST = np.int32(-(2**31)), np.int32(2**31 - 1)


class CompiledTrees(NamedTuple):
    """Tree k has the splits `start[k]:start[k + 1]`, each before its children.

    `splits` is int32 [splits, 4]: a row of `sources`, the threshold as by `_ordered`, and the left
    and right child, where `~n` is the leaf with `value[n]`. `sources` is int32 [any, 2]: an input's
    column, and the number that stands for its NaN. `roots` is each tree's first split or only leaf.
    """

    roots: np.ndarray
    start: np.ndarray
    splits: np.ndarray
    sources: np.ndarray
    value: np.ndarray
    # The model in LightGBM's text format, which is how it is stored.
    text: str

    @classmethod
    def parse(cls, text: str) -> CompiledTrees:
        """Read a model without categorical splits from LightGBM's text format."""
        lines = [re.findall(rf"^{name}=(.*)", text, re.MULTILINE) for name in _FIELDS]
        column, threshold, kind, left, right, value = (
            np.array(" ".join(rows).split(), float) for rows in lines
        )
        sizes = np.array([len(row.split()) for row in lines[0]])
        start = np.append(0, sizes.cumsum())
        first_leaf = start[:-1] + np.arange(len(sizes))
        tree = np.repeat(np.arange(len(sizes)), sizes)
        left, right = (
            np.where(child < 0, child - first_leaf[tree], child + start[tree])
            for child in (left, right)
        )
        # Where training saw no NaN, LightGBM takes one for zero.
        bits = kind.astype(int)
        nan_left = np.where(bits & _NAN_IS_MISSING, bits & _DEFAULT_LEFT, threshold >= 0)
        read = np.column_stack([column, np.where(nan_left, _LOWEST, _HIGHEST)]).astype(np.int32)
        sources, source = np.unique(read, axis=0, return_inverse=True)
        with np.errstate(over="ignore"):
            single = threshold.astype(np.float32)
        # Rounded down, a threshold divides single-precision inputs as it did before.
        single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
        limit = _ordered((single + np.float32(0)).view(np.int32))
        return cls(
            np.where(sizes > 0, start[:-1], ~first_leaf).astype(np.int32),
            start,
            np.column_stack([source, limit, left, right]).astype(np.int32),
            sources,
            value,
            text,
        )

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Each row's summed leaves, as float64 [rows], from float32 [rows, columns]."""
        return _sum_leaves(*self[:-1], np.ascontiguousarray(inputs, np.float32))


@allocating
def _ordered(bits: np.ndarray) -> np.ndarray:
    """From a float's bits, a whole number that sorts as it does, with room for NaN at both ends."""
    return bits ^ ((bits >> 31) & _HIGHEST)


@allocating
def _sum_leaves(
    roots: np.ndarray,
    start: np.ndarray,
    splits: np.ndarray,
    sources: np.ndarray,
    value: np.ndarray,
    inputs: np.ndarray,
) -> np.ndarray:
    """`CompiledTrees.predict`, for _LANES rows at a time."""
    total = np.zeros(len(inputs))
    lanes, at = np.zeros((len(sources), _LANES), np.int32), np.empty(_LANES, np.int32)
    for first in range(0, len(inputs), _LANES):
        rows, sums = inputs[first : first + _LANES], total[first : first + _LANES]
        for source in range(len(sources)):
            column, missing = sources[source]
            for i in range(len(rows)):
                x = np.float32(rows[i, column] + np.float32(0))  # No minus zero.
                lanes[source, i] = missing if x != x else _ordered(x.view(np.int32))
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for split in range(start[tree], start[tree + 1]):
                node, lane = np.int32(split), np.uint32(splits[split, 0])
                limit, left, right = splits[split, 1], splits[split, 2], splits[split, 3]
                for i in range(_LANES):
                    child = right if lanes[lane, i] > limit else left
                    # Assigning `child` would compile to a masked store, which is slow on AMD.
                    at[i] ^= np.int32(child ^ node) if at[i] == node else np.int32(0)
            for i in range(len(rows)):
                sums[i] += value[np.uint32(~at[i])]
    return total
