"""Mini-batches of seed users or tweets with their sampled neighbours, as PyG `HeteroData`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import FeatureHasher
from torch_geometric.data import HeteroData

from graph.snapshot.arrays import Index, expanded
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.core.inputs import varying_columns
from ml.node import inputs, posts
from ml.node.edges import NODE_TYPES, EdgeType, edges, ids
from ml.node.embeddings import tfidf
from ml.node.model import Setup
from ml.node.neighbourhood import Neighbourhood
from ml.node.scaling import Scaling

# The columns of `x` into which words are hashed.
WORD_COLUMNS = 64
# The seeds whose neighbours settle which inputs and edge types there are.
FITTED_SEEDS = 2000

# Each node type's numbers in the snapshot, and each edge type's int64 [2, edges] among those.
type Sample = tuple[dict[str, np.ndarray], dict[EdgeType, np.ndarray]]


@dataclass(frozen=True)
class Sampler:
    """Takes each node's latest `fanouts[hop]` neighbours along every edge type.

    Edges run from a neighbour to the node that it was sampled for, and each hop has nodes of its
    own. So a seed's result never depends on the rest of its batch, however deep the network.
    """

    setup: Setup
    fanouts: Sequence[int]
    edge_types: list[EdgeType]
    # For users and tweets, the names of their inputs and how those are scaled.
    names: dict[str, list[str]]
    scalings: dict[str, Scaling]
    has_words: bool

    @classmethod
    def fitted(cls, setup: Setup, fanouts: Sequence[int], examples: Neighbourhood) -> Sampler:
        """With the edge types and the inputs that occur around these examples."""
        snapshot, step = examples.subgraph.snapshot, len(examples.numbers) // FITTED_SEEDS + 1
        seeds = examples.numbers[::step]
        nodes, links = _sample(snapshot, setup.entity, seeds, fanouts, list(edges(snapshot)))
        names = {"user": inputs.available(snapshot, nodes["user"]), "tweet": list(posts.WORDS)}
        names = {kind: own for kind, own in names.items() if len(nodes[kind])}
        names[setup.entity], scalings = list(setup.inputs), {}
        for kind, own in names.items():
            values = inputs.compute(snapshot, nodes[kind], own, setup.epoch, kind)
            varying = np.flatnonzero(varying_columns(values)).tolist()
            scalings[kind] = Scaling.fitted(values, varying)
        edge_types = [edge_type for edge_type, ends in links.items() if ends.size]
        has_words = any(tfidf(snapshot, kind, "words")[0].nnz for kind in names)
        return cls(setup, fanouts, edge_types, names, scalings, has_words)

    @classmethod
    def restore(cls, setup: Setup, state: dict[str, Any]) -> Sampler:
        """From the JSON of `state`."""
        scalings = {kind: Scaling(*values) for kind, values in state["scalings"].items()}
        edge_types = list(map(tuple, state["edge_types"]))
        fanouts, names, has_words = state["fanouts"], state["names"], state["has_words"]
        return cls(setup, fanouts, edge_types, names, scalings, has_words)

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "setup"}

    def batches(self, examples: Neighbourhood, size: int) -> Iterator[HeteroData]:
        starts = range(0, len(examples.numbers), size)
        return (self.batch(examples[first : first + size]) for first in starts)

    def batch(self, examples: Neighbourhood) -> HeteroData:
        """The seeds are the first `batch_size` nodes of `seed_type`; `features` repeats their `x`.

        Every batch has the same types. Nodes have a float32 `x`, and `n_id`, their numbers in the
        snapshot. A hashtag's or a link's `x` is the logarithm of the number of its tweets.
        """
        snapshot, entity, seeds = examples.subgraph.snapshot, self.setup.entity, examples.numbers
        nodes, links = _sample(snapshot, entity, seeds, self.fanouts, self.edge_types)
        batch = HeteroData(seed_type=entity)
        for kind in dict.fromkeys([entity, *(source for source, _, _ in self.edge_types)]):
            numbers = nodes[kind]
            if kind in self.names:
                values = inputs.compute(snapshot, numbers, self.names[kind], self.setup.epoch, kind)
                if kind == entity:  # An explanation alters them.
                    values[: len(seeds)] = examples.seeds.inputs
                parts = [self.scalings[kind].transform(values), np.ones((len(numbers), 1))]
                if self.has_words:
                    parts.append(_hashed_words(snapshot, kind)[numbers].toarray())
            else:
                relation = "tagged" if kind == "hashtag" else "links_to"
                uses = np.diff(_sources(snapshot, "tweet", relation, kind).start)
                parts = [np.log1p(uses[numbers, None])]
            batch[kind].x = torch.from_numpy(np.hstack(parts, dtype=np.float32))
            batch[kind].n_id = torch.from_numpy(numbers)
        for edge_type, ends in links.items():
            batch[edge_type].edge_index = torch.from_numpy(ends)
        batch[entity].batch_size, batch.features = len(seeds), batch[entity].x[: len(seeds)]
        return batch


def _sample(
    snapshot: Snapshot,
    entity: str,
    seeds: np.ndarray,
    fanouts: Sequence[int],
    edge_types: list[EdgeType],
) -> Sample:
    none = np.empty(0, np.int64)
    nodes = dict.fromkeys(NODE_TYPES, none) | {entity: seeds.astype(np.int64)}
    links = {edge_type: [np.empty((2, 0), np.int64)] for edge_type in edge_types}
    hop_start = dict.fromkeys(NODE_TYPES, 0)
    for fanout in fanouts:
        sampled = {}
        for edge_type in edge_types:
            groups, first = _sources(snapshot, *edge_type), hop_start[edge_type[2]]
            targets = nodes[edge_type[2]][first:]
            stop = groups.start[targets + 1]
            places, rows = expanded(np.maximum(groups.start[targets], stop - fanout), stop)
            sampled[edge_type] = groups.items[rows], first + places
        for kind in NODE_TYPES:
            own = {edge_type: ends for edge_type, ends in sampled.items() if edge_type[0] == kind}
            reached = np.unique(np.hstack([none, *(sources for sources, _ in own.values())]))
            hop_start[kind], nodes[kind] = len(nodes[kind]), np.append(nodes[kind], reached)
            for edge_type, (sources, targets) in own.items():
                places = hop_start[kind] + np.searchsorted(reached, sources)
                links[edge_type].append(np.array([places, targets]))
    return nodes, {edge_type: np.hstack(parts) for edge_type, parts in links.items()}


@once_a_snapshot
def _sources(snapshot: Snapshot, source: str, relation: str, target: str, /) -> Index:
    """For each target, the sources of its edges of this type, oldest first."""
    sources, targets = edges(snapshot)[source, relation, target]
    start = np.append(0, np.bincount(targets, minlength=len(ids(snapshot, target))).cumsum())
    return Index.packed(start, sources[np.argsort(targets, kind="stable")])


@once_a_snapshot
def _hashed_words(snapshot: Snapshot, entity: str, /) -> csr_matrix:
    """[nodes, WORD_COLUMNS]. Unlike embeddings, these mean the same in every graph."""
    rows, words = tfidf(snapshot, entity, "words")
    hasher = FeatureHasher(WORD_COLUMNS, input_type="string", dtype=np.float32)
    # The hasher refuses an empty list.
    return rows @ hasher.transform([word] for word in [*words, ""])[:-1]
