"""Two rounds of averaging over neighbours, for both graph networks."""

import warnings
from abc import abstractmethod
from typing import cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from ml.node.model import Folds
from ml.node.neighbourhood import Area, Rows
from ml.node.neural import BotNet

warnings.filterwarnings("ignore", "Sparse CS[RC] tensor support is in beta")

# Seconds an epoch, for one fold and hidden unit: along a link, and for one input of a node.
LINK_PACE, NODE_PACE = 2e-9, 3e-10


class Rounds(nn.Module):
    """`first` turns an account's averaged inputs into its vector, and `onward` does the rest."""

    first: nn.Module

    @abstractmethod
    def onward(self, own: Tensor, others: Tensor, views: list[Tensor]) -> Tensor:
        """From the vectors of the seeds and of the near nodes to the seeds' log-odds."""

    def forward(self, seeds: Tensor, near: Tensor, views: list[Tensor]) -> Tensor:
        """seeds [seeds, inputs] and near [nodes, inputs]; each view is sparse [seeds, nodes]."""
        return self.onward(self.first(seeds), self.first(near if views else near[:0]), views)


class GraphNet(BotNet):
    """The network takes the first round's inputs of the seeds and of the near nodes, and links.

    The first round averages inputs, which no weight changes, so it is done once and not each epoch.
    """

    wants = ("profiles", "edges")

    @abstractmethod
    def views(self, rows: Rows) -> list[csr_array]:
        """The sets of links that get weights of their own."""

    def extra_seconds(self, folds: Folds) -> float:
        seeds = folds.area.seeds
        inputs = len(self.setup.inputs) * (len(self.views(seeds)) + 1)
        step = LINK_PACE * seeds.any_link.nnz + NODE_PACE * seeds.nodes * inputs
        return float(step * self.settings.hidden * self.settings.epochs * folds.count / 2)

    def batch(self, area: Area, device: torch.device) -> tuple[Tensor, Tensor, list[Tensor]]:
        nodes = self._nodes(area)
        seeds, near = (self._averaged(rows, nodes) for rows in (area.seeds, area.around.near))
        views = [_adjacency(links).to(device) for links in self.views(area.seeds)]
        return seeds.to(device), near.to(device), views

    @torch.no_grad()
    def raw(self, area: Area) -> np.ndarray:
        """Part by part, since all averaged inputs at once would take 10 kB an account."""
        nodes, networks = self._nodes(area), cast(list[Rounds], self.networks)
        linked = area.seeds.linked

        def first_round(rows: Rows) -> list[Tensor]:
            inputs = self._averaged(rows, nodes).double()
            return [network.first(inputs) for network in networks]

        near, done = torch.empty(len(networks), len(linked), self.settings.hidden), 0
        for part in area.around.near[linked].parts():
            near[:, done : done + len(part)] = torch.stack(first_round(part))
            done += len(part)

        found = []
        for part in area.seeds.parts():
            places = np.searchsorted(linked, part.linked)
            views = [_adjacency(links).double() for links in self.views(part.narrowed())]
            fits = zip(networks, first_round(part), near, strict=True)
            odds = [net.onward(own, others[places].double(), views) for net, own, others in fits]
            found.append(torch.stack(odds).mean(dim=0).numpy())
        return np.concatenate(found)

    def _nodes(self, area: Area) -> np.ndarray:
        """In double precision, so that the order of the nodes does not show in their sums."""
        parts = Rows(area.around.values, {}, 0).parts()
        return np.vstack([self.scaling.standard(part.own) for part in parts], dtype=np.float64)

    def _averaged(self, rows: Rows, nodes: np.ndarray) -> Tensor:
        """Each row's own inputs, then their mean over its links in each view, or 0 without any."""
        averages = (
            links @ nodes[: rows.nodes] / links.sum(axis=1).clip(1)[:, None]
            for links in self.views(rows)
        )
        values = np.hstack([self.scaling.standard(rows.own), *averages], dtype=np.float32)
        return torch.from_numpy(values)


def _adjacency(links: csr_array) -> Tensor:
    """Sparse [seeds, near nodes], with weights that add up to 1 for each seed."""
    shares = links.data / np.repeat(links.sum(axis=1), np.diff(links.indptr))
    start, nodes = (torch.from_numpy(x).long() for x in (links.indptr, links.indices))
    return torch.sparse_csr_tensor(
        start, nodes, torch.from_numpy(shares), links.shape, check_invariants=False
    )
