"""Mini-batches for `temporal-gnn`: pairs with their sampled neighbours, as of each pair's time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graph.snapshot.arrays import Arrays
from ml.link.features.peers import HISTORY, PeerTable
from ml.link.gnn.encoding import WIDTH, encode
from ml.link.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.link.neural import Batcher
from ml.link.pairs import Pairs

SIDES = (ACTED, REV_ACTED)
# From row numbers of the pairs to, for each of SIDES, the sampled events and the place in the
# batch of the pair that each belongs to, ascending.
Sample = Callable[[np.ndarray], list[tuple[np.ndarray, np.ndarray]]]


class Neighbours(NamedTuple):
    """`edge_index` goes from a neighbour to its pair's place, and `edge_attr` is [edges, WIDTH]."""

    edge_index: Tensor
    edge_attr: Tensor


class MiniBatch(NamedTuple):
    """The pairs' features [pairs, features], and their neighbours on each of SIDES."""

    pair_attr: Tensor
    sides: list[Neighbours]

    def to(self, device: torch.device) -> MiniBatch:
        sides = [Neighbours(*(part.to(device) for part in side)) for side in self.sides]
        return MiniBatch(self.pair_attr.to(device), sides)


def latest(arrays: Arrays, pairs: Pairs, engagers: int, history: int) -> Sample:
    """Sample the latest `engagers` of each tweet, and the latest `history` tweets of each reader.

    `history` is at most HISTORY. A PyG loader would add a millisecond to every request.
    """
    sampler = TemporalSampler(arrays, {ACTED: [engagers], REV_ACTED: [history]})
    nodes = pairs.nodes(arrays)

    def sample(rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        seeds = {"user": pairs.user[rows].astype(np.int64), "tweet": nodes[rows].astype(np.int64)}
        out = sampler.sample(seeds, pairs.at[rows])
        return [(out.edge[side].numpy(), out.col[side].numpy()) for side in SIDES]

    return sample


def batcher(arrays: Arrays, pairs: Pairs, values: np.ndarray, sample: Sample) -> Batcher:
    """A function from row numbers to a mini-batch. `values` is float32 [pairs, features]."""

    def make(rows: np.ndarray) -> MiniBatch:
        sampled = [(*side, np.zeros((len(side[0]), WIDTH), np.float32)) for side in sample(rows)]
        scratch = PeerTable.scratch(), np.empty(HISTORY, np.int64)
        encode(arrays, pairs.columns(arrays, rows), *scratch, *sampled)
        edges = ((np.stack([np.arange(len(owner)), owner]), attr) for _, owner, attr in sampled)
        sides = [Neighbours(*map(torch.from_numpy, side)) for side in edges]
        return MiniBatch(torch.from_numpy(values[rows]), sides)

    return make
