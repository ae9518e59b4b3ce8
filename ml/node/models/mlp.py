"""The thesis's baseline: two hidden layers on six profile inputs."""

import numpy as np
import torch
from torch import Tensor, nn

from ml.node.neighbourhood import Neighbourhood, Nodes
from ml.node.neural import NodeNetwork


class Model(NodeNetwork):
    tuning_cost, scoring_cost = 1, 2

    def build(self, width: int) -> nn.Module:
        hidden = self.settings.hidden
        layers = (nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        return nn.Sequential(*layers, nn.Linear(hidden, 1), nn.Flatten(0))

    def full_batch(self, neighbourhood: Neighbourhood, device: torch.device) -> tuple[Tensor]:
        return (self._inputs(neighbourhood.seeds).to(device),)

    @torch.no_grad()
    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        batches = (self._inputs(batch).double() for batch in neighbourhood.seeds.batches())
        logits = [torch.stack([network(batch) for network in self.frozen]) for batch in batches]
        return torch.hstack(logits).mean(dim=0).numpy()

    def _inputs(self, nodes: Nodes) -> Tensor:
        return torch.from_numpy(self.scaling.transform(nodes.inputs))
