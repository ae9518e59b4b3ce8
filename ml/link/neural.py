"""What the PyTorch models of pairs share: training on mini-batches of queries, and scoring."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from graph.snapshot.files import Snapshot
from ml.core.candidate import Files, ModelSettings, nested, within
from ml.core.devices import torch_device
from ml.core.neural import adamw, dump_network, for_scoring, read_network, train_to_best
from ml.link.examples import Examples
from ml.link.model import Fitting, PairModel, Tuning
from ml.link.pairs import Pairs
lazy from ml.text.vectors import TweetVectors

VALIDATION_ROWS = 50_000
PATIENCE = 3
SCORING_ROWS = 1024

# From row numbers to a mini-batch: anything with `.to(device)`.
Batcher = Callable[[np.ndarray], Any]


class NeuralSettings(ModelSettings):
    step_size: float = Field(0.003, gt=0, le=1)
    epochs: int = Field(8, ge=1, le=1000)


class PairNetwork(PairModel):
    """A subclass builds its network from `state`, which `prepare` fills with JSON values."""

    Settings: ClassVar[type[ModelSettings]] = NeuralSettings
    # An epoch is this many rows, or all if there are fewer.
    epoch_rows: ClassVar[int] = 250_000
    state: dict[str, Any]

    @abstractmethod
    def prepare(self, tuning: Tuning) -> None:
        """Set `state`."""

    @abstractmethod
    def build(self) -> nn.Module: ...

    @abstractmethod
    def batcher(self, snapshot: Snapshot, pairs: Pairs) -> Batcher: ...

    def start(self, tuning: Tuning) -> None:
        """Let the new network begin at the base rates."""
        rates = torch.from_numpy(tuning.train.base_rates()[list(self.setup.actions)])
        self.network.get_parameter("heads.bias").data = rates.logit().float()

    def loss(self, outputs: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        """`labels` is [rows, learned actions], NaN where unknown. A query's rows are adjacent."""
        known = (~labels.isnan()).to(outputs.dtype)
        mean = binary_cross_entropy_with_logits(outputs, labels.nan_to_num(), known)
        return mean * labels.shape[1]

    def probabilities(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid()

    def tune(self, tuning: Tuning) -> None:
        torch.manual_seed(self.setup.seed)
        self.prepare(tuning)
        self.network = self.build()
        self.start(tuning)
        valid = tuning.valid.sample(VALIDATION_ROWS, self.setup.seed)
        valid_batches, labels = self.batcher(tuning.snapshot, valid.pairs), self._labels(valid)

        def validation_loss() -> float:
            outputs = self.outputs(self.network, valid_batches, len(valid))
            return float(self.loss(outputs, labels, torch.tensor(valid.query)))

        epochs = self._fit(tuning, tuning.train, self.settings.epochs, self.settings.step_size)
        losses = train_to_best(self.network, epochs, validation_loss, PATIENCE, tuning.report)
        self.curves["all actions"], self.frozen = losses, for_scoring(self.network)

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        """Go on from the tuned weights for one gentle pass, which now has the newest rows too."""
        torch.manual_seed(self.setup.seed)
        parts = min(-(-len(examples) // self.epoch_rows), self.settings.epochs)
        for part in self._fit(fitting, examples, parts, self.settings.step_size / 4):
            fitting.report(f"final pass, part {part} of {parts}")
        self.frozen = for_scoring(self.network)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        outputs = self.outputs(self.frozen, self.batcher(snapshot, pairs), len(pairs))
        return self.probabilities(outputs).clamp(0, 1).numpy()

    @torch.inference_mode()
    def outputs(self, network: nn.Module, make_batch: Batcher, rows: int) -> Tensor:
        device = next(network.parameters()).device
        groups = np.split(np.arange(rows), range(SCORING_ROWS, rows, SCORING_ROWS))
        batches = _prefetched(make_batch, groups)
        return torch.cat([network(batch.to(device)).cpu() for batch in batches])

    def dump(self) -> Files:
        text = nested("text", self.text.dump() if self.text else {})
        return dump_network(self.state, self.network) | text | self.audience_files()

    def restore(self, files: Files) -> None:
        self.state, weights = read_network(files)
        self.text = TweetVectors.restore(text) if (text := within(files, "text")) else None
        self.network = self.build()
        self.network.load_state_dict(weights)
        self.frozen = for_scoring(self.network)

    def _labels(self, examples: Examples) -> Tensor:
        return torch.from_numpy(examples.labels[:, self.setup.actions])

    def _fit(self, fitting: Fitting, examples: Examples, epochs: int, step: float) -> Iterator[int]:
        """Train on shuffled queries, yielding the number of each epoch as it ends."""
        device = torch_device(fitting.device)
        make_batch = self.batcher(fitting.snapshot, examples.pairs)
        network, labels = self.network.to(device), self._labels(examples).to(device)
        rows = min(len(examples), self.epoch_rows)
        steps = max(min(rows // 128, 100), rows // 1024, 1)
        optimiser = adamw(network, step, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0.02, epochs * steps)
        random, order = np.random.default_rng(self.setup.seed), np.empty(0, np.int64)
        for epoch in range(1, epochs + 1):
            if len(order) < rows:
                # A query's rows stay together, since they share most of their sampling.
                keys = random.random(examples.query[-1] + 1)[examples.query]
                order = np.append(order, np.argsort(keys, kind="stable"))
            groups, order = np.array_split(order[:rows], steps), order[rows:]
            network.train()
            for group, batch in zip(groups, _prefetched(make_batch, groups), strict=True):
                optimiser.zero_grad()
                query = torch.from_numpy(examples.query[group]).to(device)
                self.loss(network(batch.to(device)), labels[group], query).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1)
                optimiser.step()
                schedule.step()
            yield epoch


def _prefetched(make_batch: Batcher, groups: list[np.ndarray]) -> Iterable[Any]:
    """Each batch is made while the network works on the one before."""
    ready = make_batch(groups[0])
    with ThreadPoolExecutor(1) as pool:
        for rows in groups[1:]:
            following = pool.submit(make_batch, rows)
            yield ready
            ready = following.result()
    yield ready
