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
        scaling = self.setup.scaling(folds.inputs, lambda name: self.reads(folds.action, name))
        design = self._design(folds.action, folds.inputs, scaling)
        weighted, parts = design.T * folds.weights, [held for _, held in folds]
        # The normal equations of each fold's own rows; a fit takes those of the other folds.
        grams = np.stack([weighted[:, rows] @ design[rows] for rows in parts])
        moments = np.stack([weighted[:, rows] @ folds.growth[rows, None] for rows in parts])

        def solved(penalty: float) -> tuple[np.ndarray, np.ndarray]:
            ridge = np.diag(penalty * self._strictness(scaling))
            fits = np.linalg.solve(grams.sum(0) - grams + ridge, moments.sum(0) - moments)[..., 0]
            return fits.mean(axis=0), (design @ fits.T)[np.arange(len(design)), folds.fold]

        weights, growth = min(map(solved, PENALTIES), key=lambda fit: folds.error(fit[1]))
        state = {"scaling": scaling, "weights": weights.tolist()}
        return {"linear.json": json.dumps(state).encode()}, growth

    def regressor(self, action: str, files: Files) -> Regressor:
        state = json.loads(files["linear.json"])
        scaling, weights = Scaling(*state["scaling"]), np.array(state["weights"])
        return lambda rows: self._design(action, rows, scaling) @ weights

    def _design(self, action: str, rows: Inputs, scaling: Scaling) -> np.ndarray:
        """Each row's nearness to each knot, then its inputs: for all ages, and knot by knot."""
        shares = rows.table["age"].to_numpy() * MINUTE / self.setup.horizon
        place = np.interp(np.log(shares.clip(KNOTS[0])), np.log(KNOTS), np.arange(len(KNOTS)))
        nearness = (1 - np.abs(place[:, None] - np.arange(len(KNOTS)))).clip(0)
        values = scaling.transform(self.setup.matrix(rows))
        factors = [self.setup.room(action, rows), *nearness.T[:-1]][: self._copies]
        return np.hstack([nearness, *(values * factor[:, None] for factor in factors)])

    def _strictness(self, scaling: Scaling) -> np.ndarray:
        """Each column's share of the penalty: next to none for intercepts, and little for pace."""
        names = np.array(list(self.setup.typical))[scaling.columns + scaling.gaps]
        of_inputs = np.where(np.strings.startswith(names, "pace"), 0.1, 1)
        return np.append(np.full(len(KNOTS), 1e-5), np.tile(of_inputs, self._copies))

    @property
    def _copies(self) -> int:
        return len(KNOTS) if self.setup.has_cascades else 1
