"""GraphSAGE over the cascade so far, pooled and joined with the post's numeric inputs."""

from collections.abc import Iterator

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch_geometric.nn import DenseSAGEConv

from ml.core.candidate import Files, ModelSettings
from ml.core.devices import torch_device
from ml.core.neural import adamw, dump_network, for_scoring, read_network, train_to_best
from ml.forecast.cascades import ENGAGERS, FEATURES
from ml.forecast.inputs import Inputs
from ml.forecast.model import FOLDS, Folds, ForecastModel, Regressor, Tuning
from ml.node.scaling import Scaling

HIDDEN, MESSAGE, BATCH, PATIENCE = 64, 16, 256, 3
# The steps between two checks of the validation loss.
STEPS = 40


class Network(nn.Module):
    def __init__(self, width: int, mean: float) -> None:
        """It takes `width` inputs of a post, and starts out forecasting about the growth `mean`."""
        super().__init__()
        self.offset = nn.Parameter(torch.tensor(mean + 1e-3).float().expm1().log())
        self.convolution = DenseSAGEConv(len(FEATURES), MESSAGE)
        self.head = nn.Sequential(
            nn.Linear(width + MESSAGE, HIDDEN), nn.SiLU(), nn.Dropout(0.2), nn.Linear(HIDDEN, 1)
        )

    def forward(self, posts: Tensor, nodes: Tensor, ties: Tensor) -> Tensor:
        """Growth [posts] from inputs [posts, width] and the two arrays of `Cascades`."""
        present = ~nodes[..., 0].isnan()
        # Each engager also hears from the one before.
        edges = ties | torch.ones(ENGAGERS - 1, dtype=torch.bool, device=ties.device).diag(-1)
        features = nodes.nan_to_num().log1p() / 3
        engagers = self.convolution(features, edges.to(features.dtype), present).relu()
        pooled = engagers.sum(dim=1) / present.sum(dim=1, keepdim=True).clamp(min=1)
        shift = self.head(torch.cat([posts, pooled], dim=1))[:, 0]
        return nn.functional.softplus(self.offset + shift)


class Model(ForecastModel):
    class Settings(ModelSettings):
        epochs: int = Field(20, ge=1, le=1000)

    tuning_cost, scoring_cost = 5, 5
    expected_inputs = ("dated engagements",)

    def obstacle(self, tuning: Tuning) -> str | None:
        return None if self.setup.has_cascades else "too few posts have dated engagements"

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        scaling, device = self.setup.scaling(folds.inputs), torch_device(folds.tuning.device)
        tensors = [tensor.to(device) for tensor in self._tensors(folds.inputs, scaling)]
        growth = torch.tensor(folds.growth).float().to(device)
        torch.manual_seed(self.setup.seed)
        networks = _networks(scaling, folds.growth.mean()).to(device)
        optimiser, random = adamw(networks, 0.005, 0.1), np.random.default_rng(self.setup.seed)
        pairs = list(zip(networks, folds, strict=True))

        def epochs() -> Iterator[int]:
            for epoch in range(1, self.settings.epochs + 1):
                networks.train()
                for _ in range(min(STEPS, len(growth) // BATCH + 1)):
                    optimiser.zero_grad()
                    for network, (fitted, _) in pairs:
                        rows = torch.from_numpy(random.choice(fitted, BATCH))
                        predicted = network(*(tensor[rows] for tensor in tensors))
                        nn.functional.mse_loss(predicted, growth[rows]).backward()
                    optimiser.step()
                yield epoch

        @torch.no_grad()
        def out_of_fold() -> np.ndarray:
            parts = [network(*(t[held] for t in tensors)) for network, (_, held) in pairs]
            return torch.cat(parts).double().cpu().numpy()

        self.curves[folds.action] = train_to_best(
            networks, epochs(), lambda: folds.error(out_of_fold()), PATIENCE, folds.tuning.report
        )
        held_out = out_of_fold()
        return dump_network(scaling._asdict(), networks.cpu()), held_out

    def regressor(self, action: str, files: Files) -> Regressor:
        state, weights = read_network(files)
        scaling = Scaling(**state)
        networks = _networks(scaling)
        networks.load_state_dict(weights)
        frozen = for_scoring(networks)

        @torch.no_grad()
        def growth(rows: Inputs) -> np.ndarray:
            posts, nodes, ties = self._tensors(rows, scaling)
            by_fold = [network(posts.double(), nodes.double(), ties) for network in frozen]
            return torch.stack(by_fold).mean(dim=0).numpy()

        return growth

    def _tensors(self, rows: Inputs, scaling: Scaling) -> list[Tensor]:
        arrays = (scaling.transform(self.setup.matrix(rows)), *rows.cascades)
        return [torch.from_numpy(array) for array in arrays]


def _networks(scaling: Scaling, mean: float = 1) -> nn.ModuleList:
    return nn.ModuleList(Network(scaling.width, mean) for _ in range(FOLDS))
