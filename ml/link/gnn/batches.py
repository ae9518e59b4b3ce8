"""Pairs as batches for `temporal-gnn`: their neighbours sampled, and described as of their time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graph.snapshot.arrays import Arrays
from ml.link.features.circle import HISTORY, Circle
from ml.link.gnn.encoding import WIDTH, encode
from ml.link.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.link.neural import Batcher
from ml.link.pairs import Pairs

SIDES = (ACTED, REV_ACTED)
# From row numbers of the pairs to, for each of SIDES, the sampled events and the place in the
# batch of the pair that each belongs to, ascending.
Sample = Callable[[np.ndarray], list[tuple[np.ndarray, np.ndarray]]]


class Side(NamedTuple):
    """`edge_index` goes from a neighbour to its pair's place, and `edge_attr` is [edges, WIDTH]."""

    edge_index: Tensor
    edge_attr: Tensor


class Batch(NamedTuple):
    pair_attr: Tensor
    sides: list[Side]

    def to(self, device: torch.device) -> Batch:
        sides = [Side(*(part.to(device) for part in side)) for side in self.sides]
        return Batch(self.pair_attr.to(device), sides)


def latest(arrays: Arrays, pairs: Pairs, engagers: int, history: int) -> Sample:
    """`history` is at most HISTORY. A loader's HeteroData would cost a request a millisecond."""
    sampler = TemporalSampler(arrays, {ACTED: [engagers], REV_ACTED: [history]})
    nodes = pairs.nodes(arrays)

    def sample(rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        seeds = {"user": pairs.user[rows].astype(np.int64), "tweet": nodes[rows].astype(np.int64)}
        out = sampler.sample(seeds, pairs.at[rows])
        return [(out.edge[side].numpy(), out.col[side].numpy()) for side in SIDES]

    return sample


def batcher(arrays: Arrays, pairs: Pairs, values: np.ndarray, sample: Sample) -> Batcher:
    """Each batch has its rows of `values` as `pair_attr`."""

    def make(rows: np.ndarray) -> Batch:
        found = [(*side, np.zeros((len(side[0]), WIDTH), np.float32)) for side in sample(rows)]
        encode(*pairs.columns(arrays, rows), Circle.scratch(), np.empty(HISTORY, np.int64), *found)
        sides = [
            Side(torch.from_numpy(np.stack([np.arange(len(owner)), owner])), torch.from_numpy(attr))
            for _, owner, attr in found
        ]
        return Batch(torch.from_numpy(values[rows]), sides)

    return make
