"""Two rounds of averaging over neighbours, for both graph networks."""

import warnings
from abc import abstractmethod

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from ml.bots.area import Area, Rows, means
from ml.bots.model import Folds
from ml.bots.neural import BotNet

warnings.filterwarnings("ignore", "Sparse CS[RC] tensor support is in beta")

# Seconds an epoch, for one fold and hidden unit: along a link, and for one input of a node.
LINK_PACE, NODE_PACE = 2e-9, 3e-10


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

    def batch(
        self, area: Area, device: torch.device, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        nodes = self.scaling.standard(area.around.values)

        def first_round(rows: Rows) -> Tensor:
            averages = (np.nan_to_num(means(v, nodes[: rows.nodes])) for v in self.views(rows))
            values = np.hstack([self.scaling.standard(rows.own), *averages])
            return torch.tensor(values, device=device, dtype=dtype)

        def adjacency(links: csr_array) -> Tensor:
            """Sparse [seeds, near nodes], with weights that add up to 1 for each seed."""
            shares = links.data / np.repeat(links.sum(axis=1), np.diff(links.indptr))
            start, nodes, values = map(torch.from_numpy, (links.indptr, links.indices, shares))
            return torch.sparse_csr_tensor(
                start,
                nodes,
                values,
                links.shape,
                dtype=dtype,
                device=device,
                check_invariants=False,
            )

        seeds = area.seeds
        return (
            first_round(seeds),
            first_round(area.around.near),
            [*map(adjacency, self.views(seeds))],
        )
