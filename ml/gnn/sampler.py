"""Sample each node's latest neighbours from strictly before a time.

PyG's own sampler admits edges at the very time asked about, which is the label's own edge.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import LinkLoader
from torch_geometric.sampler import (
    BaseSampler,
    EdgeSamplerInput,
    HeteroSamplerOutput,
    NegativeSampling,
    NodeSamplerInput,
)
from torch_geometric.typing import EdgeType

from graph.snapshot.arrays import Arrays
from ml.features.search import latest_rows
from ml.pairs import Pairs

# "acted" is any engagement, or posting. Its `e_id` is a row of `Arrays.events`.
ACTED = ("user", "acted", "tweet")
REV_ACTED = ("tweet", "rev_acted", "user")
# Their `e_id` is a row of `Arrays.follows`.
FOLLOWS = ("user", "follows", "user")
REV_FOLLOWS = ("user", "rev_follows", "user")


class TemporalSampler(BaseSampler):
    """`fanouts` gives, for each edge type and hop, how many edges into a node to take.

    Each seed gets a tree of its own, so no seed's sample depends on the rest of its batch. Seeds
    come first among their type's nodes, and a node's edges run from newest to oldest.
    """

    def __init__(self, arrays: Arrays, fanouts: Mapping[EdgeType, Sequence[int]]) -> None:
        events, follows = arrays.events, arrays.follows
        self.arrays, self.fanouts = arrays, fanouts
        # For each type: its rows by target, and their times and sources.
        self.relations = {
            ACTED: (events.of_tweet, events.at, events.user),
            REV_ACTED: (events.of_user, events.at, events.tweet),
            FOLLOWS: (follows.of_dst, follows.at, follows.src),
            REV_FOLLOWS: (follows.of_src, follows.at, follows.dst),
        }

    def skeleton(self) -> HeteroData:
        """The graph as PyG's loaders need it. Features depend on the time, so it has none."""
        data = HeteroData()
        data["user"].num_nodes = len(self.arrays.user_created_at)
        data["tweet"].num_nodes = len(self.arrays.content.author)
        for edge_type in (ACTED, *self.fanouts):
            data[edge_type].edge_index = torch.empty((2, 0), dtype=torch.long)
        return data

    def loader(self, pairs: Pairs, **options: Any) -> LinkLoader:
        ends = torch.from_numpy(np.stack([pairs.user, pairs.nodes(self.arrays)])).long()
        times = torch.tensor(pairs.at)
        return LinkLoader(self.skeleton(), self, (ACTED, ends), edge_label_time=times, **options)

    def sample_from_nodes(self, index: NodeSamplerInput, **kwargs: Any) -> HeteroSamplerOutput:
        out = self._sample({index.input_type: index.node.numpy()}, index.time)
        out.metadata = (index.input_id, index.time)
        return out

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> HeteroSamplerOutput:
        if neg_sampling is not None or index.input_type != ACTED:
            raise ValueError("Seeds are (user, tweet) pairs, with their negatives among them.")
        out = self._sample({"user": index.row.numpy(), "tweet": index.col.numpy()}, index.time)
        seeds = torch.arange(len(index.row)).expand(2, -1)
        out.metadata = (index.input_id, seeds, index.label, index.time)
        return out

    def _sample(
        self, seeds: dict[str, np.ndarray], time: torch.Tensor | None
    ) -> HeteroSamplerOutput:
        if time is None:
            raise ValueError("Every seed needs a time.")
        times, none = time.numpy(), np.empty(0, np.int64)
        node = {kind: seeds.get(kind, none) for kind in ("user", "tweet")}
        batch = {kind: np.arange(len(found)) for kind, found in node.items()}
        row, col, edge = (dict.fromkeys(self.fanouts, none) for _ in range(3))
        done = dict.fromkeys(node, 0)
        for hop in range(max(map(len, self.fanouts.values()))):
            frontier = {kind: slice(done[kind], len(found)) for kind, found in node.items()}
            for edge_type, counts in self.fanouts.items():
                if hop >= len(counts):
                    continue
                source, _, target = edge_type
                index, clock, neighbour = self.relations[edge_type]
                span = frontier[target]
                cuts = np.searchsorted(clock, times)[batch[target][span]]
                rows, owner = latest_rows(index, node[target][span], cuts, counts[hop])
                owner += span.start
                row[edge_type] = np.append(row[edge_type], len(node[source]) + np.arange(len(rows)))
                col[edge_type] = np.append(col[edge_type], owner)
                edge[edge_type] = np.append(edge[edge_type], rows)
                batch[source] = np.append(batch[source], batch[target][owner])
                node[source] = np.append(node[source], neighbour[rows])
            done = {kind: span.stop for kind, span in frontier.items()}
        return HeteroSamplerOutput(*map(_tensors, (node, row, col, edge, batch)))


def _tensors(arrays: dict[Any, np.ndarray]) -> dict[Any, torch.Tensor]:
    return {key: torch.from_numpy(array) for key, array in arrays.items()}
