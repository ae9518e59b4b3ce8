"""The thesis's baseline: two hidden layers on six profile inputs."""

import numpy as np
import torch
from torch import Tensor, nn

from ml.node.neighbourhood import Area, Rows
from ml.node.neural import BotNet


class Model(BotNet):
    tuning_cost, scoring_cost = 1, 2

    def build(self, width: int) -> nn.Module:
        hidden = self.settings.hidden
        layers = (nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        return nn.Sequential(*layers, nn.Linear(hidden, 1), nn.Flatten(0))

    def batch(self, area: Area, device: torch.device) -> tuple[Tensor]:
        return (self._inputs(area.seeds).to(device),)

    @torch.no_grad()
    def raw(self, area: Area) -> np.ndarray:
        parts = (self._inputs(part).double() for part in area.seeds.parts())
        odds = [torch.stack([network(part) for network in self.networks]) for part in parts]
        return torch.hstack(odds).mean(dim=0).numpy()

    def _inputs(self, rows: Rows) -> Tensor:
        return torch.from_numpy(self.scaling.standard(rows.own))
