import numpy as np

from ml.node.model import BotModel, Folds
from ml.node.neighbourhood import Area


class Model(BotModel):
    """The share of bots among the labelled accounts."""

    tuning_cost = scoring_cost = 0
    anchored = True

    def fit(self, folds: Folds) -> np.ndarray:
        return self.raw(folds.area)

    def raw(self, area: Area) -> np.ndarray:
        return np.full(len(area.users), self.base)
