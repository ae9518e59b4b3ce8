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

from graph.snapshot.arrays import Arrays, Index
from ml.core.compiling import allocating
from ml.link.features.search import latest
from ml.link.pairs import Pairs

# "acted" is any engagement, or posting. Its `e_id` is a row of `Arrays.events`.
ACTED = ("user", "acted", "tweet")
REV_ACTED = ("tweet", "rev_acted", "user")
# Their `e_id` is a row of `Arrays.follows`.
FOLLOWS = ("user", "follows", "user")
REV_FOLLOWS = ("user", "rev_follows", "user")
_NONE = np.empty(0, np.int64)


class TemporalSampler(BaseSampler):
    """`fanouts` gives, for each edge type and hop, how many edges into a node to take.

    Each seed gets a tree of its own, so no seed's sample depends on the rest of its batch. Seeds
    come first among their type's nodes, and a node's edges run from newest to oldest.
    """

    def __init__(self, arrays: Arrays, fanouts: Mapping[EdgeType, Sequence[int]]) -> None:
        events, follows = arrays.events, arrays.follows
        self.arrays, self.fanouts = arrays, fanouts
        # For each type: its rows by target, and their sources.
        self.relations = {
            ACTED: (events.of_tweet, events.user),
            REV_ACTED: (events.of_user, events.tweet),
            FOLLOWS: (follows.of_dst, follows.src),
            REV_FOLLOWS: (follows.of_src, follows.dst),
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
        out = self.sample({index.input_type: index.node.numpy()}, _times(index.time))
        out.metadata = (index.input_id, index.time)
        return out

    def sample_from_edges(
        self, index: EdgeSamplerInput, neg_sampling: NegativeSampling | None = None
    ) -> HeteroSamplerOutput:
        if neg_sampling is not None or index.input_type != ACTED:
            raise ValueError("Seeds are (user, tweet) pairs, with their negatives among them.")
        ends = {"user": index.row.numpy(), "tweet": index.col.numpy()}
        out = self.sample(ends, _times(index.time))
        seeds = torch.arange(len(index.row)).expand(2, -1)
        out.metadata = (index.input_id, seeds, index.label, index.time)
        return out

    def sample(self, seeds: dict[str, np.ndarray], times: np.ndarray) -> HeteroSamplerOutput:
        """`seeds` has, for one node type or both, an int64 node for each of `times`."""
        events = np.searchsorted(self.arrays.events.at, times)
        follows = np.searchsorted(self.arrays.follows.at, times)
        cuts = {ACTED: events, REV_ACTED: events, FOLLOWS: follows, REV_FOLLOWS: follows}
        # Each of these gets a part for every step.
        node = {kind: [seeds[kind]] if kind in seeds else [] for kind in ("user", "tweet")}
        batch = {kind: [np.arange(len(part)) for part in parts] for kind, parts in node.items()}
        by_type: list[dict[EdgeType, list]] = [{t: [] for t in self.fanouts} for _ in range(3)]
        row, col, edge = by_type
        done = dict.fromkeys(node, 0)
        for hop in range(max(map(len, self.fanouts.values()))):
            known = {kind: len(parts) for kind, parts in node.items()}
            for edge_type, counts in self.fanouts.items():
                source, _, target = edge_type
                index, neighbour = self.relations[edge_type]
                for part in range(done[target], known[target] if hop < len(counts) else 0):
                    places = sum(map(len, node[source])), sum(map(len, node[target][:part]))
                    frontier = node[target][part], batch[target][part], cuts[edge_type], counts[hop]
                    sampled = _sample_hop(index, neighbour, *frontier, *places)
                    outputs = node[source], batch[source], row[edge_type], col[edge_type]
                    for parts, values in zip((*outputs, edge[edge_type]), sampled, strict=True):
                        parts.append(values)
            done = known
        return HeteroSamplerOutput(*map(_tensors, (node, row, col, edge, batch)))


@allocating
def _sample_hop(
    index: Index,
    neighbour: np.ndarray,
    nodes: np.ndarray,
    seeds: np.ndarray,
    cuts: np.ndarray,
    most: int,
    first_source: int,
    first_target: int,
) -> np.ndarray:
    """[5, edges]: the neighbour, its seed, the places of the edge's two ends, and its row."""
    spans = np.empty((len(nodes), 2), np.int64)
    for i in range(len(nodes)):
        spans[i, 0], spans[i, 1] = latest(index, nodes[i], cuts[seeds[i]], most)
    out = np.empty((5, (spans[:, 1] - spans[:, 0]).sum()), np.int64)
    size = 0
    for i in range(len(nodes)):
        for place in range(spans[i, 1] - 1, spans[i, 0] - 1, -1):
            out[1, size], out[2, size] = seeds[i], first_source + size
            out[3, size], out[4, size] = first_target + i, index.items[place]
            size += 1
    # On their own, these scattered reads overlap.
    for edge in range(size):
        out[0, edge] = neighbour[out[4, edge]]
    return out


def _times(time: torch.Tensor | None) -> np.ndarray:
    if time is None:
        raise ValueError("Every seed needs a time.")
    return time.numpy()


def _tensors(parts: dict[Any, list[np.ndarray]]) -> dict[Any, torch.Tensor]:
    return {
        key: torch.from_numpy(steps[0] if len(steps) == 1 else np.concatenate([_NONE, *steps]))
        for key, steps in parts.items()
    }
