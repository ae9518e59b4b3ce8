"""An inductive graph network: attention over a pair's latest neighbours, one head per action."""

import copy
import json
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import safetensors.torch
import torch
from pydantic import Field
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.data import HeteroData

from graph.snapshot.arrays import Arrays
from ml import features
from ml.examples import Examples
from ml.features.circle import HISTORY
from ml.gnn.batches import batches
from ml.gnn.network import Network
from ml.model import EngagementModel, Report, Settings
from ml.pairs import Pairs

# The network has to find two-hop patterns in the neighbourhoods by itself.
INPUTS = tuple(name for name in features.INPUTS if name not in features.TWO_HOP)
# Validation comes after every so many rows, or every pass if there are fewer.
ROUND_ROWS = 250_000
VALIDATION_ROWS = 50_000
PATIENCE = 3
SCORING_ROWS = 1024

# The layers are small. A second thread gains a fifth on an idle machine and costs tenfold on a busy
# one, so another core samples the next batch instead.
torch.set_num_threads(1)


class GnnSettings(Settings):
    hidden: int = Field(64, ge=4, le=1024)
    engagers: int = Field(48, ge=1, le=500)
    history: int = Field(20, ge=1, le=HISTORY)
    step_size: float = Field(0.003, gt=0, le=1)
    epochs: int = Field(8, ge=1, le=1000)


class Model(EngagementModel):
    Settings = GnnSettings

    def tune(self, arrays: Arrays, train: Examples, valid: Examples, report: Report) -> None:
        torch.manual_seed(self.setup.seed)
        self.names = self.useful_features(arrays, train, INPUTS)
        self.network = self._network()
        sample = train.sample(VALIDATION_ROWS, self.setup.seed).pairs
        self.network.standardise_on(torch.from_numpy(self.features(arrays, sample, self.names)))
        rates = torch.from_numpy(train.base_rates()[list(self.setup.actions)])
        self.network.heads.bias.data = rates.logit().float()

        valid = valid.sample(VALIDATION_ROWS, self.setup.seed)
        best, best_state, waited = np.inf, self.network.state_dict(), 0
        for epoch in self._fit(arrays, train, self.settings.epochs, self.settings.step_size):
            logits = self._logits(self.network, arrays, valid.pairs)
            loss = float(self._loss(logits, valid.labels))
            report(f"epoch {epoch} of at most {self.settings.epochs}, validation loss {loss:.4f}")
            waited += 1
            if loss < best:
                best, best_state, waited = loss, copy.deepcopy(self.network.state_dict()), 0
            if waited == PATIENCE:
                break
        self.network.load_state_dict(best_state)
        self._freeze()

    def refit(self, arrays: Arrays, examples: Examples, report: Report) -> None:
        """Go on from the tuned weights for one gentle pass, which now has the newest rows too."""
        torch.manual_seed(self.setup.seed)
        passes = -(-len(examples) // ROUND_ROWS)
        for part in self._fit(arrays, examples, passes, self.settings.step_size / 4):
            report(f"final pass, part {part} of {passes}")
        self._freeze()

    def score(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        return self._logits(self.frozen, arrays, pairs).sigmoid().numpy()

    def dump(self) -> dict[str, bytes]:
        return {
            "features.json": json.dumps(self.names).encode(),
            "weights.safetensors": safetensors.torch.save(self.network.state_dict()),
        }

    def restore(self, files: dict[str, bytes]) -> None:
        self.names = tuple(json.loads(files["features.json"]))
        self.network = self._network()
        self.network.load_state_dict(safetensors.torch.load(files["weights.safetensors"]))
        self._freeze()

    def _network(self) -> Network:
        return Network(len(self.names), self.settings.hidden, len(self.setup.actions))

    def _freeze(self) -> None:
        # In single precision, the last digits of a row's score depend on the size of its batch.
        self.frozen = copy.deepcopy(self.network).double().eval()

    def _fit(self, arrays: Arrays, examples: Examples, epochs: int, step: float) -> Iterator[int]:
        """Train on shuffled queries, yielding the number of each epoch as it ends."""
        values = self.features(arrays, examples.pairs, self.names)
        rows = min(len(examples), ROUND_ROWS)
        steps = max(min(rows // 128, 100), rows // 1024, 1)
        optimiser = torch.optim.AdamW(self.network.parameters(), step, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.02, epochs * steps)
        random, order = np.random.default_rng(self.setup.seed), np.empty(0, np.int64)
        for epoch in range(1, epochs + 1):
            if len(order) < rows:
                # A query's rows stay together, since they share the reader's circle.
                places = random.random(examples.query[-1] + 1)[examples.query]
                order = np.append(order, np.argsort(places, kind="stable"))
            groups, order = np.array_split(order[:rows], steps), order[rows:]
            self.network.train()
            for group, batch in zip(
                groups, self._batches(arrays, examples.pairs, values, groups), strict=True
            ):
                optimiser.zero_grad()
                self._loss(self.network(batch), examples.labels[group]).backward()
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
                optimiser.step()
                schedule.step()
            self.network.eval()
            yield epoch

    def _loss(self, logits: torch.Tensor, labels: np.ndarray) -> torch.Tensor:
        target = torch.from_numpy(labels[:, self.setup.actions])
        known = (~target.isnan()).float()
        return (
            binary_cross_entropy_with_logits(logits, target.nan_to_num(), known) * logits.shape[1]
        )

    @torch.inference_mode()
    def _logits(self, network: Network, arrays: Arrays, pairs: Pairs) -> torch.Tensor:
        values = self.features(arrays, pairs, self.names)
        bounds = [*range(0, len(pairs), SCORING_ROWS), len(pairs)]
        groups = (np.arange(first, end) for first, end in pairwise(bounds))
        return torch.cat([network(batch) for batch in self._batches(arrays, pairs, values, groups)])

    def _batches(
        self, arrays: Arrays, pairs: Pairs, values: np.ndarray, groups: Iterable[np.ndarray]
    ) -> Iterator[HeteroData]:
        return batches(
            arrays, pairs, values, (self.settings.engagers, self.settings.history), groups
        )
