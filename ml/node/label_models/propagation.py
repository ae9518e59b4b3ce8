"""Label propagation (Zhou et al. 2004) over all edges between users, posts, hashtags and links."""

import numpy as np
from pydantic import Field
from scipy.sparse import block_array, csr_array

from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.core.candidate import ModelSettings
from ml.node.edges import NODE_TYPES, adjacency, normalised
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood

# What is left of a label after each step.
DECAY = 0.7
# Turns the classes' shares of what arrives into rough logits.
SHARPNESS = 6


class Model(NodeModel):
    class Settings(ModelSettings):
        steps: int = Field(6, ge=1, le=100)

    tuning_cost, scoring_cost = 0.5, 1
    is_local = False
    tie = "it spreads the labels of this graph"

    def fit(self, folds: Folds) -> np.ndarray:
        def out_of_fold(fold: int) -> np.ndarray:
            seeds = folds.neighbourhood[np.flatnonzero(folds.fold == fold)]
            return self._spread(seeds, folds.labels_of(folds.fold != fold))

        return folds.joined(list(map(out_of_fold, range(folds.count))))

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        return self._spread(neighbourhood, neighbourhood.subgraph.labels)

    def _spread(self, seeds: Neighbourhood, labels: np.ndarray) -> np.ndarray:
        step = _step(seeds.subgraph.snapshot, self.setup.entity)
        known = np.flatnonzero(~np.isnan(labels))
        mass = np.zeros((step.shape[0], len(self.base)), np.float32)
        mass[known, labels[known].astype(int)] = 1
        arrived = np.zeros((len(seeds.numbers), len(self.base)))
        for _ in range(self.settings.steps):
            mass = DECAY * (step @ mass)
            arrived += mass[seeds.numbers]
        total = arrived.sum(axis=1, keepdims=True)
        return self.base + SHARPNESS * (arrived - total * self.setup.shares) / total.clip(1e-30)


@once_a_snapshot
def _step(snapshot: Snapshot, entity: str, /) -> csr_array:
    """The normalised adjacency of all nodes, with those of `entity` first."""
    kinds = dict.fromkeys([entity, *NODE_TYPES])
    return normalised(block_array([[adjacency(snapshot, a, b) for b in kinds] for a in kinds]))
