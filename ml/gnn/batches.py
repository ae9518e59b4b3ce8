"""Pairs as batches for the network: sampled by PyG's loader, then described as of their time."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch_geometric.data import HeteroData

from graph.snapshot.arrays import Arrays
from ml.features.circle import HISTORY, Circle
from ml.gnn.encoding import WIDTH, encode
from ml.gnn.sampler import ACTED, REV_ACTED, TemporalSampler
from ml.pairs import Pairs


def batches(
    arrays: Arrays,
    pairs: Pairs,
    values: np.ndarray,
    fanouts: tuple[int, int],
    groups: Iterable[np.ndarray],
) -> Iterator[HeteroData]:
    """A batch for each group of rows, with those rows of `values` as its `pair_attr`.

    `fanouts` counts the tweet's engagers and the reader's tweets, of those at most HISTORY.
    """
    sampler = TemporalSampler(arrays, {ACTED: [fanouts[0]], REV_ACTED: [fanouts[1]]})
    loader = sampler.loader(pairs, filter_per_worker=True)
    circle, overlap = Circle.blank(), np.empty(HISTORY, np.int64)

    def make(rows: np.ndarray) -> HeteroData:
        batch, part = loader(torch.from_numpy(rows)), pairs[rows]
        sides = []
        for edge_type in (ACTED, REV_ACTED):
            edges = batch[edge_type]
            edges.edge_attr = torch.zeros(len(edges.e_id), WIDTH)
            sides.append((edges.e_id.numpy(), edges.edge_index[1].numpy(), edges.edge_attr.numpy()))
        encode(*part.columns(arrays), circle, overlap, *sides)
        batch.pair_attr = torch.from_numpy(values[rows])
        return batch

    # Each batch is made while the network works on the one before.
    with ThreadPoolExecutor(1) as pool:
        ready = None
        for rows in groups:
            following = pool.submit(make, rows)
            if ready:
                yield ready.result()
            ready = following
        if ready:
            yield ready.result()
