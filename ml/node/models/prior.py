import numpy as np

from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood


class Model(NodeModel):
    """The share of each class among the labels."""

    tuning_cost = scoring_cost = 0
    keeps_base_rate = True

    def fit(self, folds: Folds) -> np.ndarray:
        return self.raw_logits(folds.neighbourhood)

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        return np.tile(self.base, (len(neighbourhood.numbers), 1))
