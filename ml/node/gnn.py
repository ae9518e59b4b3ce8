"""What the graph networks for nodes share: two layers of mean aggregation."""

import warnings
from abc import abstractmethod
from typing import cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from ml.node.model import Folds
from ml.node.neighbourhood import Neighbourhood, Nodes
from ml.node.neural import NodeNetwork

warnings.filterwarnings("ignore", "Sparse CS[RC] tensor support is in beta")

# Seconds an epoch, for one fold and hidden unit: along a link, and for one input of a node.
LINK_SECONDS, NODE_SECONDS = 2e-9, 3e-10


class TwoLayers(nn.Module):
    """A two-layer graph network whose first aggregation has been done beforehand."""

    # From a node's inputs beside its neighbours' means [nodes, inputs] to [nodes, hidden].
    first: nn.Module

    @abstractmethod
    def second_layer(self, seeds: Tensor, one_hop: Tensor, adjacencies: list[Tensor]) -> Tensor:
        """Log-odds [seeds] from the first layer's output [seeds, hidden] and [nodes, hidden]."""

    def forward(self, seeds: Tensor, one_hop: Tensor, adjacencies: list[Tensor]) -> Tensor:
        """Takes [seeds, inputs], [nodes, inputs] and sparse [seeds, nodes]; gives log-odds."""
        one_hop = one_hop if adjacencies else one_hop[:0]
        return self.second_layer(self.first(seeds), self.first(one_hop), adjacencies)


class NodeGnn(NodeNetwork):
    """No weight changes the means of the first layer, so they are made once and not each epoch."""

    expected_inputs = ("profiles", "edges")

    @abstractmethod
    def edge_types(self, nodes: Nodes) -> list[csr_array]:
        """The sets of links that get weights of their own."""

    def extra_seconds(self, folds: Folds) -> float:
        seeds = folds.neighbourhood.seeds
        inputs = len(self.setup.inputs) * (len(self.edge_types(seeds)) + 1)
        step = LINK_SECONDS * seeds.all_links.nnz + NODE_SECONDS * seeds.target_count * inputs
        return float(step * self.settings.hidden * self.settings.epochs * folds.count / 2)

    def full_batch(
        self, neighbourhood: Neighbourhood, device: torch.device
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        scaled, seeds = self._scaled(neighbourhood), neighbourhood.seeds
        return (
            self._with_means(seeds, scaled).to(device),
            self._with_means(neighbourhood.subgraph.one_hop, scaled).to(device),
            [_adjacency(links).to(device) for links in self.edge_types(seeds)],
        )

    @torch.no_grad()
    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """In mini-batches, since all first-layer inputs at once would take 10 kB an account."""
        scaled, networks = self._scaled(neighbourhood), cast(list[TwoLayers], self.frozen)
        linked = neighbourhood.seeds.linked

        def first_layer(nodes: Nodes) -> list[Tensor]:
            inputs = self._with_means(nodes, scaled).double()
            return [network.first(inputs) for network in networks]

        one_hop, start = torch.empty(len(networks), len(linked), self.settings.hidden), 0
        for batch in neighbourhood.subgraph.one_hop[linked].batches():
            one_hop[:, start : start + len(batch)] = torch.stack(first_layer(batch))
            start += len(batch)

        logits = []
        for batch in neighbourhood.seeds.batches():
            rows = np.searchsorted(linked, batch.linked)
            links = [_adjacency(matrix).double() for matrix in self.edge_types(batch.narrowed())]
            fits = zip(networks, first_layer(batch), one_hop, strict=True)
            by_fold = [net.second_layer(x, hidden[rows].double(), links) for net, x, hidden in fits]
            logits.append(torch.stack(by_fold).mean(dim=0).numpy())
        return np.concatenate(logits)

    def _scaled(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """All nodes' inputs, in double precision so that their order does not show in sums."""
        batches = Nodes(neighbourhood.subgraph.inputs, {}, 0).batches()
        return np.vstack([self.scaling.transform(b.inputs) for b in batches], dtype=np.float64)

    def _with_means(self, nodes: Nodes, scaled: np.ndarray) -> Tensor:
        """Each node's inputs, then its neighbours' mean for each edge type, or 0 without any."""
        means = (
            links @ scaled[: nodes.target_count] / links.sum(axis=1).clip(1)[:, None]
            for links in self.edge_types(nodes)
        )
        values = np.hstack([self.scaling.transform(nodes.inputs), *means], dtype=np.float32)
        return torch.from_numpy(values)


def _adjacency(links: csr_array) -> Tensor:
    """`links` as a sparse tensor in which each row adds up to 1."""
    weights = links.data / np.repeat(links.sum(axis=1), np.diff(links.indptr))
    starts, columns = (torch.from_numpy(x).long() for x in (links.indptr, links.indices))
    return torch.sparse_csr_tensor(
        starts, columns, torch.from_numpy(weights), links.shape, check_invariants=False
    )
