"""A weighted mean of the growth by ridge regression and by trees.

The graph network is no member: it gained nothing on validation data, and serving would need torch.
"""

import json

import numpy as np

from ml.core.candidate import Files, nested, within
from ml.forecast.model import Folds, ForecastModel, Regressor
from ml.forecast.models import MODELS

# Few posts cannot tell finer weights apart, nor justify dropping a member.
WEIGHTS = ((0.5, 0.5), (0.7, 0.3), (0.3, 0.7))


class Model(ForecastModel):
    members = ("ridge", "graph-gbt")
    tuning_cost, scoring_cost = 0.1, 1.5

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        members = {name: folds.tuning.tuned(name) for name in self.members}
        growth = np.column_stack([model.out_of_fold[folds.action] for model in members.values()])
        weights = min(WEIGHTS, key=lambda weights: folds.error(growth @ weights))
        files = {"weights.json": json.dumps(dict(zip(members, weights, strict=True))).encode()}
        for name, model in members.items():
            files |= nested(name, model.fits[folds.action])
        return files, growth @ weights

    def regressor(self, action: str, files: Files) -> Regressor:
        parts = [
            (weight, MODELS.kind(name)(self.setup, {}).regressor(action, within(files, name)))
            for name, weight in json.loads(files["weights.json"]).items()
        ]
        return lambda rows: np.sum([weight * member(rows) for weight, member in parts], axis=0)
