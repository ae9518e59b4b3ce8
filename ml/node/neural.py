"""What the PyTorch bot models share: a network a fold, trained in step on the whole area."""

import copy
import json
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import safetensors.torch
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from ml.core.blending import log_loss
from ml.core.catalogue import Files, Settings
from ml.core.devices import choose
from ml.node.inputs import is_given
from ml.node.model import BotModel, Folds
from ml.node.neighbourhood import Area
from ml.node.scaling import Scaling

THESIS_INPUTS = ("age", "favourites", "followers", "following", "statuses", "name_length")
# Epochs between checks, and checks without a gain.
STEP, PATIENCE = 5, 8


class NetSettings(Settings):
    hidden: int = Field(64, ge=4, le=1024)
    step_size: float = Field(0.01, gt=0, le=1)
    epochs: int = Field(300, ge=1, le=10_000)


class BotNet(BotModel):
    Settings = NetSettings
    # Whether to read only the thesis's six inputs and the `feature_*` columns.
    as_published: ClassVar[bool] = True
    weight_decay: ClassVar[float] = 0.01
    wants: ClassVar[tuple[str, ...]] = ("profiles",)

    @abstractmethod
    def build(self, width: int) -> nn.Module:
        """A network from the values of `batch` to the seeds' log-odds."""

    @abstractmethod
    def batch(self, area: Area, device: torch.device) -> tuple[Any, ...]: ...

    def fit(self, folds: Folds) -> np.ndarray:
        self._prepare(folds.area.seeds.own)
        device = choose(folds.device)
        torch.manual_seed(self.setup.seed)
        networks = self._networks(folds.count).to(device)
        batch = self.batch(folds.area, device)
        labels, fold = (torch.tensor(x, device=device) for x in (folds.labels, folds.fold))
        optimiser = torch.optim.AdamW(
            networks.parameters(),
            self.settings.step_size,
            weight_decay=self.weight_decay,
            fused=True,
        )
        losses = self.curves[f"per {STEP} epochs"] = []
        most = self.settings.epochs
        for epoch in range(0, most, STEP):
            networks.train()
            for _ in range(min(STEP, most - epoch)):
                optimiser.zero_grad()
                for own, network in enumerate(networks):
                    odds, fitted = network(*batch), fold != own
                    binary_cross_entropy_with_logits(
                        odds[fitted], labels[fitted].float()
                    ).backward()
                optimiser.step()
            with torch.no_grad():
                outputs = torch.stack([network(*batch) for network in networks.eval()])
            odds = outputs.double().cpu().numpy()[folds.fold, np.arange(len(folds.fold))]
            losses.append(float(log_loss(folds.labels, odds).mean()))
            folds.report(f"epoch {epoch + STEP}, validation loss {losses[-1]:.4f}")
            if len(losses) == 1 or losses[-1] < min(losses[:-1]):
                held_out, weights = odds, copy.deepcopy(networks.state_dict())
            elif len(losses) - np.argmin(losses) > PATIENCE:
                break
        self._keep(weights)
        return held_out

    def dump_fits(self) -> Files:
        return {
            "state.json": json.dumps(self.scaling._asdict()).encode(),
            "weights.safetensors": safetensors.torch.save(self.weights),
        }

    def restore_fits(self, files: Files) -> None:
        self.scaling = Scaling(**json.loads(files["state.json"]))
        self._keep(safetensors.torch.load(files["weights.safetensors"]))

    def _prepare(self, values: np.ndarray) -> None:
        names = self.setup.inputs
        published = [n for n, name in enumerate(names) if name in THESIS_INPUTS or is_given(name)]
        columns = published if self.as_published and published else list(range(len(names)))
        self.scaling = Scaling.fitted(values, columns)

    def _networks(self, count: int) -> nn.ModuleList:
        return nn.ModuleList(self.build(self.scaling.width) for _ in range(count))

    def _keep(self, weights: dict[str, Tensor]) -> None:
        self.weights = {name: tensor.cpu() for name, tensor in weights.items()}
        self.networks = self._networks(len({name.partition(".")[0] for name in weights}))
        self.networks.load_state_dict(self.weights)
        # In single precision, the last digits of a score depend on the rest of its batch.
        self.networks.double().eval()
