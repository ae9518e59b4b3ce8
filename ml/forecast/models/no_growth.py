"""A baseline: the post gets nothing more."""

import numpy as np

from ml.core.candidate import Files
from ml.forecast.model import Folds, ForecastModel, Regressor


class Model(ForecastModel):
    tuning_cost, scoring_cost = 0, 0

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        return {}, np.zeros(len(folds.inputs))

    def regressor(self, action: str, files: Files) -> Regressor:
        return lambda rows: np.zeros(len(rows))
