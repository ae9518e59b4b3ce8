import numpy as np

from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood


class Model(NodeModel):
    """The share of the first class among the labelled accounts."""

    tuning_cost = scoring_cost = 0
    keeps_base_rate = True

    def fit(self, folds: Folds) -> np.ndarray:
        return self.raw_logits(folds.neighbourhood)

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        return np.full(len(neighbourhood.users), self.base_logit)
