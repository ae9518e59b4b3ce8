"""The examples to score, with the one- and two-hop neighbours of those that are accounts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from graph.snapshot.files import Snapshot
from ml.node import inputs
from ml.node.ties import Ends, latest, ties
lazy from ml.node.model import Setup

# The accounts in a mini-batch, which bounds a model's memory.
BATCH_SIZE = 4096


@dataclass(frozen=True)
class Nodes:
    """Some accounts, with their inputs and their links to the first nodes of a `Subgraph`."""

    # float32 [accounts, inputs]
    inputs: np.ndarray
    # By relation, how often each account is tied to each target: [accounts, target_count].
    links: dict[str, csr_array]
    target_count: int

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: np.ndarray | slice) -> Nodes:
        links = {name: matrix[rows] for name, matrix in self.links.items()}
        return Nodes(self.inputs[rows], links, self.target_count)

    @cached_property
    def all_links(self) -> csr_array:
        """The sum of `links` over the relations."""
        return sum(self.links.values(), csr_array((len(self), self.target_count), dtype=np.float32))

    def batches(self) -> Iterator[Nodes]:
        return (self[first : first + BATCH_SIZE] for first in range(0, len(self), BATCH_SIZE))

    @cached_property
    def linked(self) -> np.ndarray:
        """The targets that any of these accounts links to, ascending."""
        return np.unique(np.hstack([np.empty(0, int), *(m.indices for m in self.links.values())]))

    def narrowed(self) -> Nodes:
        """With only the `linked` targets, so that work on a batch need not touch the others."""
        linked = self.linked
        links = {
            name: csr_array(
                (wide.data, np.searchsorted(linked, wide.indices), wide.indptr),
                (len(self), len(linked)),
            )
            for name, wide in self.links.items()
        }
        return Nodes(self.inputs, links, len(linked))


@dataclass(frozen=True)
class Subgraph:
    """Its nodes are the seeds, then their one-hop neighbours, then their two-hop neighbours."""

    snapshot: Snapshot
    # Each node's number in the snapshot, and its inputs as float32 [nodes, inputs].
    numbers: np.ndarray
    inputs: np.ndarray
    # The seeds and their one-hop neighbours, with links to all nodes.
    one_hop: Nodes
    # The class number or NaN of each user or tweet, as far as the model may know the labels.
    labels: np.ndarray


@dataclass(frozen=True)
class Neighbourhood:
    """The accounts or posts to score, as `seeds` with links to `subgraph.one_hop`.

    The seeds stand apart from their nodes, so that an explanation can score altered copies of them.
    """

    # Each seed's number in the snapshot.
    numbers: np.ndarray
    seeds: Nodes
    subgraph: Subgraph

    def __getitem__(self, rows: np.ndarray | slice) -> Neighbourhood:
        return replace(self, numbers=self.numbers[rows], seeds=self.seeds[rows])


def neighbourhood_of(
    snapshot: Snapshot, seeds: np.ndarray, setup: Setup, labels: np.ndarray
) -> Neighbourhood:
    """Follow the setup's relations two hops from the distinct `seeds`, and compute its inputs."""

    def inputs_of(nodes: np.ndarray) -> np.ndarray:
        return inputs.compute(snapshot, nodes, setup.inputs, setup.epoch, setup.entity)

    relations = {name: ties(snapshot)[name] for name in setup.relations}
    return two_hops(snapshot, seeds, relations, inputs_of, labels)


def two_hops(
    snapshot: Snapshot,
    seeds: np.ndarray,
    relations: dict[str, Ends],
    inputs_of: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
) -> Neighbourhood:
    """The neighbourhood of `seeds` along these ties. `labels` has a row for every number."""
    size = len(labels)
    hops, visited = [seeds], np.zeros(size, bool)
    edges: dict[str, list] = {name: [] for name in relations}
    for _ in range(2):
        frontier, reached = np.zeros((2, size), bool)
        frontier[hops[-1]] = visited[hops[-1]] = True
        for name, ends in relations.items():
            edges[name].append(latest(ends, frontier))
            reached[edges[name][-1][1]] = True
        hops.append(np.flatnonzero(reached & ~visited))
    nodes, inner = np.concatenate(hops), len(seeds) + len(hops[1])
    node_of_user = np.empty(size, np.int32)
    node_of_user[nodes] = np.arange(len(nodes))

    links = {}
    for name, by_hop in edges.items():
        source, target = node_of_user[np.concatenate(by_hop, axis=1)]
        counts = np.ones(len(source), np.float32)
        links[name] = csr_array((counts, (source, target)), (inner, len(nodes)))
    values = inputs_of(nodes)
    seed_links = {name: matrix[: len(seeds), :inner] for name, matrix in links.items()}
    subgraph = Subgraph(snapshot, nodes, values, Nodes(values[:inner], links, len(nodes)), labels)
    return Neighbourhood(seeds, Nodes(values[: len(seeds)], seed_links, inner), subgraph)


def neighbour_means(links: csr_array, values: np.ndarray) -> np.ndarray:
    """float32 [rows, columns] from `links` [rows, nodes] and `values` [nodes, columns].

    Each mean is over the linked nodes that have a value, and NaN where none has. Sums are in double
    precision, so that the order of the nodes does not show in the result.
    """
    known = ~np.isnan(values)
    complete = known.all(axis=0)
    counts = np.empty((links.shape[0], values.shape[1]))
    counts[:, complete] = links.sum(axis=1)[:, None]
    counts[:, ~complete] = links @ known[:, ~complete].astype(np.float32)
    totals = links @ np.where(known, values, 0).astype(np.float64)
    means = np.divide(totals, counts, out=np.full_like(counts, np.nan), where=counts > 0)
    return means.astype(np.float32)
