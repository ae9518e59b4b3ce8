"""Ridge regression whose weights change smoothly with a post's age."""

import json
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from graph.core.schema import MINUTE
from ml.core.candidate import Files
from ml.forecast.inputs import Inputs
from ml.forecast.model import Folds, ForecastModel, Regressor
from ml.node.scaling import Scaling

# As shares of the horizon, the ages at which weights are fitted. Others lie between two of these.
KNOTS = np.array([1 / 14400, 1 / 720, 1 / 72, 1 / 12, 1 / 2, 1])
PENALTIES = (1, 10, 30, 100, 300, 1000, 3000, 10_000)


class Design(NamedTuple):
    """A design matrix in parts: an intercept for each knot, then all `values` times each factor."""

    nearness: np.ndarray
    factors: np.ndarray
    values: np.ndarray

    def normal_equations(self, growth: np.ndarray) -> np.ndarray:
        """[columns, columns + 1]: the Gram matrix, then the right-hand side."""
        matrix = np.hstack([self.nearness, *(self.values * f[:, None] for f in self.factors.T)])
        return matrix.T @ np.column_stack([matrix, growth])

    def times(self, weights: np.ndarray) -> np.ndarray:
        """The matrix times `weights` [columns], without the memory that the matrix would take."""
        slopes = weights[len(KNOTS) :].reshape(self.factors.shape[1], self.values.shape[1])
        intercepts = self.nearness @ weights[: len(KNOTS)]
        return intercepts + (self.values @ slopes.T * self.factors).sum(axis=1)


class LinearModel(ForecastModel):
    tuning_cost, scoring_cost = 0.05, 0.1

    @abstractmethod
    def reads(self, action: str, name: str) -> bool:
        """Whether the input is one from which this model forecasts the action."""

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        scaling = self.setup.scaling(folds.inputs, lambda name: self.reads(folds.action, name))
        designs, equations = [], []
        for _, held in folds:
            designs.append(self._design(folds.action, folds.inputs[held], scaling))
            equations.append(designs[-1].normal_equations(folds.growth[held]))
        of_others = np.sum(equations, axis=0) - equations
        # Intercepts are all but free, and the pace, which tells most, is penalised little.
        names = np.array(list(self.setup.typical))[scaling.columns + scaling.gaps]
        of_inputs = np.where(np.strings.startswith(names, "pace"), 0.1, 1)
        shares = np.append([1e-5] * len(KNOTS), np.tile(of_inputs, designs[0].factors.shape[1]))

        def solved(penalty: float) -> tuple[np.ndarray, np.ndarray]:
            grams = of_others[..., :-1] + np.diag(penalty * shares)
            fits = np.linalg.solve(grams, of_others[..., -1:])[..., 0]
            held_out = [design.times(fit) for design, fit in zip(designs, fits, strict=True)]
            return fits.mean(axis=0), np.concatenate(held_out)

        weights, growth = min(map(solved, PENALTIES), key=lambda fit: folds.error(fit[1]))
        state = {"scaling": scaling, "weights": weights.tolist()}
        return {"linear.json": json.dumps(state).encode()}, growth

    def regressor(self, action: str, files: Files) -> Regressor:
        state = json.loads(files["linear.json"])
        scaling, weights = Scaling(*state["scaling"]), np.array(state["weights"])
        return lambda rows: self._design(action, rows, scaling).times(weights)

    def _design(self, action: str, rows: Inputs, scaling: Scaling) -> Design:
        """An input has a weight for all ages, and with cascades one for each knot but the last."""
        shares = rows.table["age"].to_numpy() * MINUTE / self.setup.horizon
        place = np.interp(np.log(shares.clip(KNOTS[0])), np.log(KNOTS), np.arange(len(KNOTS)))
        nearness = (1 - np.abs(place[:, None] - np.arange(len(KNOTS)))).clip(0)
        by_knot = nearness.T[:-1] if self.setup.has_cascades else []
        factors = np.column_stack([self.setup.room(action, rows), *by_knot])
        return Design(nearness, factors, scaling.transform(self.setup.matrix(rows)))
