"""The thesis's baseline: two hidden layers on six profile inputs."""

import torch
from torch import Tensor, nn

from ml.bots.area import Area
from ml.bots.neural import BotNet


class Model(BotNet):
    tuning_cost, scoring_cost = 1, 2

    def build(self, width: int) -> nn.Module:
        hidden = self.settings.hidden
        layers = (nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        return nn.Sequential(*layers, nn.Linear(hidden, 1), nn.Flatten(0))

    def batch(self, area: Area, device: torch.device, dtype: torch.dtype) -> tuple[Tensor]:
        return (torch.tensor(self.scaling.standard(area.seeds.own), device=device, dtype=dtype),)
