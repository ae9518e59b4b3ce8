"""An inductive graph network: attention over a pair's latest neighbours, one head per action."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch_geometric.utils import softmax

from graph.snapshot.files import Snapshot
from ml.link import features
from ml.link.features.peers import HISTORY
from ml.link.gnn.attention import Network
from ml.link.gnn.batches import batcher, latest
from ml.link.model import Effects, Tuning
from ml.link.neural import VALIDATION_ROWS, Batcher, NeuralSettings, PairNetwork
from ml.link.pairs import Pairs

# The network has to find two-hop patterns in the neighbourhoods by itself.
INPUTS = tuple(name for name in features.INPUTS if name not in features.TWO_HOP)
# The weight of each row's own loss beside that of its place among its negatives.
POINTWISE_WEIGHT = 0.3


class Model(PairNetwork):
    class Settings(NeuralSettings):
        hidden: int = Field(64, ge=4, le=1024)
        engagers: int = Field(48, ge=1, le=500)
        history: int = Field(20, ge=1, le=HISTORY)
        message_passing: bool = True

    tuning_cost, scoring_cost = 2.5, 5
    learns_audiences = reads_segments = True
    network: Network
    frozen: Network

    def prepare(self, tuning: Tuning) -> None:
        self.state = {"features": self.choose_inputs(tuning.snapshot, tuning.train, INPUTS)}

    def feature_names(self) -> list[str]:
        return self.state["features"]

    def build(self) -> Network:
        return Network(len(self.state["features"]), self.settings.hidden, len(self.setup.actions))

    def start(self, tuning: Tuning) -> None:
        super().start(tuning)
        sample = tuning.train.sample(VALIDATION_ROWS, self.setup.seed).pairs
        values = self.features(tuning.snapshot, sample, self.state["features"])
        self.network.standardise_on(torch.from_numpy(values))

    def batcher(self, snapshot: Snapshot, pairs: Pairs) -> Batcher:
        settings, values = self.settings, self.features(snapshot, pairs, self.state["features"])
        fanouts = (settings.engagers, settings.history) if settings.message_passing else (0, 0)
        return batcher(snapshot.arrays, pairs, values, latest(snapshot.arrays, pairs, *fanouts))

    def loss(self, outputs: Tensor, labels: Tensor, query: Tensor) -> Tensor:
        """Against sampled tweets the order is what counts; the rest keeps readers comparable."""
        pointwise = super().loss(outputs, labels, query)
        if self.setup.calibrated:
            return pointwise
        shares = softmax(outputs, query.unique_consecutive(return_inverse=True)[1])
        log_likelihood = (shares.clamp(min=1e-9).log() * labels.nan_to_num()).sum(1).mean()
        return POINTWISE_WEIGHT * pointwise - log_likelihood

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        """Gradient times input, from average features and no neighbours."""
        batch = self.batcher(snapshot, pairs)(np.arange(len(pairs)))
        unknown = np.full((len(pairs), 2), np.nan, np.float32)
        names = (*self.state["features"], "latest_engagers", "latest_tweets")
        values = np.hstack([batch.pair_attr.numpy(), unknown])
        return Effects(names, values, self.frozen.attributions(batch).numpy())
