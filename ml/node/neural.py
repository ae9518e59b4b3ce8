"""What the PyTorch node models share: a network a fold, trained in step on the full batch."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ml.core.candidate import Files, ModelSettings
from ml.core.devices import torch_device
from ml.core.metrics import log_loss
from ml.core.neural import adamw, dump_network, for_scoring, read_network, train_to_best
from ml.node.inputs import is_loaded
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood
from ml.node.scaling import Scaling

THESIS_INPUTS = ("age", "favourites", "followers", "following", "statuses", "name_length")
# Epochs between checks of the validation loss, and checks without a gain before training stops.
CHECK_EVERY, PATIENCE = 5, 8


class NodeNetwork(NodeModel):
    class Settings(ModelSettings):
        hidden: int = Field(64, ge=4, le=1024)
        step_size: float = Field(0.01, gt=0, le=1)
        epochs: int = Field(300, ge=1, le=10_000)

    # Whether to read only the thesis's six inputs and the `feature_*` columns.
    as_published: ClassVar[bool] = True
    weight_decay: ClassVar[float] = 0.01
    expected_inputs: ClassVar[tuple[str, ...]] = ("profiles",)

    @abstractmethod
    def build(self, width: int) -> nn.Module:
        """A network from the values of `full_batch` to log-odds [seeds], for `width` inputs."""

    @abstractmethod
    def full_batch(self, neighbourhood: Neighbourhood, device: torch.device) -> tuple[Any, ...]: ...

    def fit(self, folds: Folds) -> np.ndarray:
        self.scaling = Scaling.fitted(folds.neighbourhood.seeds.inputs, self._columns())
        device = torch_device(folds.device)
        torch.manual_seed(self.setup.seed)
        networks = self.networks = self._new_networks(folds.count).to(device)
        batch = self.full_batch(folds.neighbourhood, device)
        labels, fold_of = (torch.tensor(x, device=device) for x in (folds.labels, folds.fold))
        optimiser = adamw(networks, self.settings.step_size, self.weight_decay)

        def epochs() -> Iterator[int]:
            for epoch in range(1, self.settings.epochs + 1):
                optimiser.zero_grad()
                for fold, network in enumerate(networks.train()):
                    fitted = fold_of != fold
                    logits = network(*batch)[fitted]
                    binary_cross_entropy_with_logits(logits, labels[fitted].float()).backward()
                optimiser.step()
                if epoch % CHECK_EVERY == 0 or epoch == self.settings.epochs:
                    yield epoch

        @torch.no_grad()
        def out_of_fold() -> np.ndarray:
            logits = torch.stack([network(*batch) for network in networks])
            return logits.double().cpu().numpy()[folds.fold, np.arange(len(folds.fold))]

        def loss() -> float:
            return float(log_loss(folds.labels, out_of_fold()).mean())

        curve = train_to_best(networks, epochs(), loss, PATIENCE, folds.report)
        self.curves[f"per {CHECK_EVERY} epochs"], logits = curve, out_of_fold()
        self.frozen = for_scoring(networks)
        return logits

    def dump_fits(self) -> Files:
        return dump_network(self.scaling._asdict(), self.networks)

    def restore_fits(self, files: Files) -> None:
        state, weights = read_network(files)
        self.scaling = Scaling(**state)
        self.networks = self._new_networks(len({name.partition(".")[0] for name in weights}))
        self.networks.load_state_dict(weights)
        self.frozen = for_scoring(self.networks)

    def _columns(self) -> list[int]:
        """Those of the setup's inputs that the network reads."""
        names = self.setup.inputs
        published = [n for n, name in enumerate(names) if name in THESIS_INPUTS or is_loaded(name)]
        return published if self.as_published and published else list(range(len(names)))

    def _new_networks(self, count: int) -> nn.ModuleList:
        return nn.ModuleList(self.build(self.scaling.width) for _ in range(count))
