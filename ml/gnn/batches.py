"""Pairs as batches for `temporal-gnn`: sampled by PyG's loader, then described as of their time."""

import numpy as np
import torch
from torch_geometric.data import HeteroData

from graph.snapshot.arrays import Arrays
from ml.features.circle import HISTORY, Circle
from ml.gnn.encoding import WIDTH, encode
from ml.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.neural import Batcher
from ml.pairs import Pairs


def batcher(
    arrays: Arrays, pairs: Pairs, values: np.ndarray, engagers: int, history: int
) -> Batcher:
    """Each batch has its rows of `values` as `pair_attr`. `history` is at most HISTORY."""
    sampler = TemporalSampler(arrays, {ACTED: [engagers], REV_ACTED: [history]})
    loader = sampler.loader(pairs, filter_per_worker=True)

    def make(rows: np.ndarray) -> HeteroData:
        batch, sides = loader(torch.from_numpy(rows)), []
        for edge_type in (ACTED, REV_ACTED):
            edges = batch[edge_type]
            edges.edge_attr = torch.zeros(len(edges.e_id), WIDTH)
            sides.append((edges.e_id.numpy(), edges.edge_index[1].numpy(), edges.edge_attr.numpy()))
        encode(*pairs.columns(arrays, rows), Circle.scratch(), np.empty(HISTORY, np.int64), *sides)
        batch.pair_attr = torch.from_numpy(values[rows])
        return batch

    return make
