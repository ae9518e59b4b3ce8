"""Ridge regression whose weights change smoothly with a post's age."""

import json
from abc import abstractmethod

import numpy as np

from graph.core.schema import MINUTE
from ml.core.candidate import Files
from ml.forecast.inputs import Inputs
from ml.forecast.model import Folds, ForecastModel, Regressor
from ml.node.scaling import Scaling

# As shares of the horizon, the ages at which weights are fitted. Others lie between two of these.
KNOTS = np.array([1 / 14400, 1 / 720, 1 / 72, 1 / 12, 1 / 2, 1])
PENALTIES = (1, 10, 30, 100, 300, 1000, 3000, 10_000)


class LinearModel(ForecastModel):
    tuning_cost, scoring_cost = 0.05, 0.1

    @abstractmethod
    def reads(self, action: str, name: str) -> bool:
        """Whether the input is one from which this model forecasts the action."""

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        values = self.setup.matrix(folds.inputs)
        known = ~np.isnan(values).all(axis=0)
        names = enumerate(self.setup.typical)
        scaling = Scaling.fitted(
            values, [n for n, x in names if known[n] and self.reads(folds.action, x)]
        )
        design = self._design(folds.inputs, scaling)
        parts = [design[held] for _, held in folds]
        grams = np.stack([part.T @ part for part in parts])
        moments = np.stack([design[held].T @ folds.growth[held] for _, held in folds])[..., None]
        # The intercepts come first, and are all but free.
        penalised = np.arange(design.shape[1]) >= len(KNOTS)

        def solved(penalty: float) -> tuple[np.ndarray, np.ndarray]:
            ridge = np.diag(np.where(penalised, penalty, 1e-3))
            weights = np.linalg.solve(grams.sum(0) - grams + ridge, moments.sum(0) - moments)[
                ..., 0
            ]
            return weights.mean(axis=0), np.concatenate(list(map(np.matmul, parts, weights)))

        weights, growth = min(map(solved, PENALTIES), key=lambda fit: folds.error(fit[1]))
        state = {"scaling": scaling, "weights": weights.tolist()}
        return {"linear.json": json.dumps(state).encode()}, growth

    def regressor(self, action: str, files: Files) -> Regressor:
        state = json.loads(files["linear.json"])
        scaling, weights = Scaling(*state["scaling"]), np.array(state["weights"])
        return lambda rows: self._design(rows, scaling) @ weights

    def _design(self, rows: Inputs, scaling: Scaling) -> np.ndarray:
        """Each row's nearness to each knot, then the inputs times those."""
        shares = rows.table["age"].to_numpy() * MINUTE / self.setup.horizon
        place = np.interp(np.log(shares.clip(KNOTS[0])), np.log(KNOTS), np.arange(len(KNOTS)))
        nearness = (1 - np.abs(place[:, None] - np.arange(len(KNOTS)))).clip(0)
        values = scaling.transform(self.setup.matrix(rows))
        ages = nearness.T[:-1] if self.setup.has_cascades else []
        shared = values * (1 - nearness[:, -1:])
        return np.hstack([nearness, shared, *(values * near[:, None] for near in ages)])
