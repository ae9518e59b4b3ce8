"""Trains any PyTorch module on the sampler's mini-batches: a network a fold, all in step."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
import torch
from pydantic import Field
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch_geometric.data import HeteroData

from ml.core.candidate import Files, ModelSettings
from ml.core.devices import torch_device
from ml.core.neural import adamw, dump_network, for_scoring, read_network, train_to_best
from ml.node.metrics import log_likelihood
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood
from ml.node.sampler import Sampler

# The seeds in a mini-batch.
TRAINING_SEEDS, SCORING_SEEDS = 128, 2048
# An epoch has at most so many steps for each fold. Training stops after so many without a gain.
STEPS, PATIENCE = 16, 5
WEIGHT_DECAY = 0.1


class SubgraphNetwork(NodeModel):
    class Settings(ModelSettings):
        step_size: float = Field(0.01, gt=0, le=1)
        epochs: int = Field(30, ge=1, le=10_000)

    tuning_cost, scoring_cost = 0, 10
    is_local = False
    # For each hop, how many of a node's latest neighbours to sample along each edge type.
    fanouts: Sequence[int] = (10, 5)

    @abstractmethod
    def build(self, example: HeteroData, classes: int) -> nn.Module:
        """A module from batches like `example`, which may be empty, to logits [seeds, classes].

        See `Sampler.batch`. Rows after the seeds' are ignored, and scoring is in double precision.
        """

    def extra_seconds(self, folds: Folds) -> float:
        rows = len(folds.labels)
        return 15 + min(rows, STEPS * TRAINING_SEEDS) / 15 + rows / 100

    def fit(self, folds: Folds) -> np.ndarray:
        device, random = torch_device(folds.device), np.random.default_rng(self.setup.seed)
        self.sampler = Sampler.fitted(self.setup, self.fanouts, folds.neighbourhood)
        # A batch has rows of one fold, so it is sampled once and serves all the other networks.
        rows, batches, fold_of = [], [], []
        for fold in range(folds.count):
            own = random.permutation(np.flatnonzero(folds.fold == fold))
            for part in np.array_split(own, -(-len(own) // TRAINING_SEEDS)):
                rows.append(part)
                batches.append(self.sampler.batch(folds.neighbourhood[part]).to(device))
                fold_of.append(fold)
        self.widths = {kind: x.shape[1] for kind, x in batches[0].x_dict.items()}
        torch.manual_seed(self.setup.seed)
        networks = self.networks = self._new_networks(folds.count).to(device)
        labels = torch.tensor(folds.labels, device=device)
        optimisers = [adamw(one, self.settings.step_size, WEIGHT_DECAY) for one in networks]

        def epochs() -> Iterator[int]:
            for epoch in range(1, self.settings.epochs + 1):
                for fold, optimiser in enumerate(optimisers):
                    for k in random.permutation(np.flatnonzero(np.not_equal(fold_of, fold)))[
                        :STEPS
                    ]:
                        optimiser.zero_grad()
                        logits = _logits(networks[fold].train(), batches[k])
                        cross_entropy(logits, labels[rows[k]]).backward()
                        optimiser.step()
                yield epoch

        @torch.no_grad()
        def out_of_fold() -> np.ndarray:
            logits = np.empty((len(labels), len(self.base)))
            for part, batch, fold in zip(rows, batches, fold_of, strict=True):
                logits[part] = _logits(networks[fold], batch).cpu().numpy()
            return logits

        def loss() -> float:
            return -float(log_likelihood(folds.labels, softmax(out_of_fold(), axis=1)).mean())

        self.curves["per epoch"] = train_to_best(networks, epochs(), loss, PATIENCE, folds.report)
        logits, self.frozen = out_of_fold(), for_scoring(networks)
        return logits

    @torch.no_grad()
    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        parts = []
        for batch in self.sampler.batches(neighbourhood, SCORING_SEEDS):
            batch.apply(Tensor.double, "x", "features")
            parts.append(torch.stack([_logits(one, batch) for one in self.frozen]).mean(dim=0))
        return torch.cat(parts).numpy()

    def dump_fits(self) -> Files:
        state = {"sampler": self.sampler.state(), "widths": self.widths, "fits": len(self.networks)}
        return dump_network(state, self.networks)

    def restore_fits(self, files: Files) -> None:
        state, weights = read_network(files)
        self.sampler, self.widths = Sampler.restore(self.setup, state["sampler"]), state["widths"]
        self.networks = self._new_networks(state["fits"])
        self.networks.load_state_dict(weights)
        self.frozen = for_scoring(self.networks)

    def _new_networks(self, count: int) -> nn.ModuleList:
        entity = self.setup.entity
        example = HeteroData(seed_type=entity, features=torch.empty(0, self.widths[entity]))
        for kind, width in self.widths.items():
            example[kind].x = torch.empty(0, width)
        for edge_type in self.sampler.edge_types:
            example[edge_type].edge_index = torch.empty(2, 0, dtype=torch.long)
        return nn.ModuleList(self.build(example, len(self.base)) for _ in range(count))


def _logits(network: nn.Module, batch: HeteroData) -> Tensor:
    """The network gets a shallow copy, since it may replace the batch's attributes."""
    return network(copy(batch))[: len(batch.features)]
