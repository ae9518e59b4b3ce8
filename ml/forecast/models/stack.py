"""A weighted mean of the other models' growth."""

import json

import numpy as np
lazy from scipy.optimize import nnls

from ml.core.candidate import Files, nested, within
from ml.forecast.model import Folds, ForecastModel, Regressor
from ml.forecast.models import MODELS

# How hard the weights are pulled towards equal ones, as a share of the error of equal weights.
SHRINKAGE = 0.1


class Model(ForecastModel):
    members = ("ridge", "graph-gbt", "cascade-gnn")
    tuning_cost, scoring_cost = 0.1, 7

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        members = {name: folds.tuning.tuned(name) for name in self.members}
        growth = np.column_stack([model.out_of_fold[folds.action] for model in members.values()])
        pull = np.sqrt(SHRINKAGE * folds.error(growth.mean(axis=1)) * len(growth))
        weights, _ = nnls(
            np.vstack([growth, pull * np.eye(len(members))]),
            np.append(folds.growth, np.full(len(members), pull / len(members))),
        )
        weights /= weights.sum() or 1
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
