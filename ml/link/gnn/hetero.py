"""Pairs with their sampled neighbourhoods as PyG `HeteroData`, for networks of the user's own."""

from collections.abc import Sequence

import numpy as np
import torch
from torch_geometric.data import HeteroData

from graph.core.schema import MINUTE, UNDATED
from graph.snapshot.arrays import FACTS, KINDS, Arrays
from ml.core.inputs import signed_log
from ml.link import features
from ml.link.features.attributes import READER
from ml.link.gnn.sampler import ACTED, FOLLOWS, REV_ACTED, REV_FOLLOWS, TemporalSampler
from ml.link.pairs import Pairs

# The width of `x` and of `edge_attr`. An edge has its age, after an event's kind as one-hot.
NODES = {"user": len(READER), "tweet": len(FACTS)}
EDGES = {ACTED: KINDS + 1, REV_ACTED: KINDS + 1, FOLLOWS: 1, REV_FOLLOWS: 1}


def mini_batch(arrays: Arrays, pairs: Pairs, fanouts: Sequence[int], late: bool) -> HeteroData:
    """Pair `i` is user `i` and tweet `i`, each with a tree of neighbours from before its time.

    With `late`, a profile that was observed only after that time counts too.
    """
    seeds = {"user": pairs.user.astype(np.int64), "tweet": pairs.nodes(arrays).astype(np.int64)}
    sample = TemporalSampler(arrays, dict.fromkeys(EDGES, fanouts)).sample(seeds, pairs.at)
    at = {node_type: pairs.at[seed.numpy()] for node_type, seed in sample.batch.items()}

    batch, users = HeteroData(), sample.node["user"].numpy().astype(np.int32)
    readers = Pairs(users, np.full_like(users, len(arrays.content.author) - 1), at["user"])
    batch["user"].x = _scaled(features.compute(arrays, readers, READER, late_profiles=late))
    facts = arrays.content.facts[sample.node["tweet"].numpy()]
    facts[: len(pairs)] = pairs.content(arrays).facts[pairs.tweet]  # A draft is not in the graph.
    batch["tweet"].x = _scaled(facts)

    for edge_type in EDGES:
        rows, targets = sample.edge[edge_type].numpy(), sample.col[edge_type]
        is_event = edge_type in (ACTED, REV_ACTED)
        times = (arrays.events if is_event else arrays.follows).at[rows]
        ages = np.where(times == UNDATED, 0, at[edge_type[2]][targets.numpy()] - times) / MINUTE
        kinds = [torch.eye(KINDS)[arrays.events.kind[rows].astype(int)]] if is_event else []
        batch[edge_type].edge_index = torch.stack([sample.row[edge_type], targets])
        batch[edge_type].edge_attr = torch.hstack([*kinds, _scaled(ages[:, None])])
    return batch


def _scaled(values: np.ndarray) -> torch.Tensor:
    """float32 logarithms of about unit size, with 0 for unknown."""
    return torch.from_numpy(np.nan_to_num(signed_log(values) / 4)).float()
