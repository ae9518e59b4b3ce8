"""The mean of the growth by ridge regression and by trees.

On validation data, neither fitted weights nor the graph network as a third member gained anything.
"""

import numpy as np

from ml.core.candidate import Files, nested, within
from ml.forecast.model import Folds, ForecastModel, Regressor
from ml.forecast.models import MODELS


class Model(ForecastModel):
    members = ("ridge", "graph-gbt")
    tuning_cost, scoring_cost = 0.1, 1.5
    tie = "its member `ridge` has weights for hashes of this graph's ids"

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        members = {name: folds.tuning.tuned(name) for name in self.members}
        files: Files = {}
        for name, model in members.items():
            files |= nested(name, model.fits[folds.action])
        return files, np.mean([m.out_of_fold[folds.action] for m in members.values()], axis=0)

    def regressor(self, action: str, files: Files) -> Regressor:
        members = [
            MODELS.kind(name)(self.setup, {}).regressor(action, within(files, name))
            for name in self.members
        ]
        return lambda rows: np.mean([member(rows) for member in members], axis=0)
