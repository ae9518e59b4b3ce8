"""Boosted trees on an account's profile, its behaviour and its neighbours' aggregates."""

from functools import partial
from typing import Any

import lightgbm as lgb
import numpy as np
from pydantic import Field

from ml.core.boosting import compiled
from ml.core.candidate import ModelSettings
from ml.core.early_stopping import EarlyStopping
from ml.core.metrics import CLEAR, log_loss, within_noise
from ml.core.tree_scorer import CompiledTrees
from ml.node.model import Folds
from ml.node.trees import FIXED, NodeTrees

# Random thresholds suit few or noisy labels, and carry over better to accounts newer than those
# labelled. Folds cannot show that, so the plain shape has to lead clearly.
RANDOM = {
    "num_leaves": 24,
    "extra_trees": True,
    "feature_fraction": 0.5,
    "feature_fraction_bynode": 0.2,
    "min_data_in_leaf": 5,
}
PLAIN = {"num_leaves": 6, "feature_fraction": 0.3, "min_data_in_leaf": 20}
# Trees between checks of the validation loss, and checks without a gain before training stops.
STEP, PATIENCE = 10, 5


class Model(NodeTrees):
    class Settings(ModelSettings):
        leaves: int | None = Field(None, ge=2, le=1024)
        learning_rate: float = Field(0.05, gt=0, le=1)
        rounds: int = Field(1000, ge=1, le=10_000)

    tuning_cost = scoring_cost = 1

    def grow(
        self, folds: Folds, train: list[lgb.Dataset], valid: list[np.ndarray]
    ) -> list[CompiledTrees]:
        def grown(name: str, shape: dict[str, Any]) -> tuple[np.ndarray, list[CompiledTrees]]:
            folds.report(f"trying {name} thresholds")
            parameters = {
                **FIXED,
                **shape,
                "num_leaves": self.settings.leaves or shape["num_leaves"],
                "learning_rate": self.settings.learning_rate,
                "min_data_in_leaf": min(max(len(folds.labels) // 40, 2), shape["min_data_in_leaf"]),
                "bagging_fraction": 0.8,
                "bagging_freq": 1,
                "lambda_l2": 3,
                "seed": self.setup.seed,
            }
            boosters = [lgb.Booster(parameters, rows) for rows in train]
            curve, losses, fits = self._grow_in_step(folds, boosters, valid)
            self.curves[f"{name} thresholds, per {STEP} trees"] = curve
            return losses, fits

        random_loss, random = grown("random", RANDOM)
        plain_loss, plain = grown("best", PLAIN)
        return random if within_noise(random_loss - plain_loss, CLEAR) else plain

    def _grow_in_step(
        self, folds: Folds, boosters: list[lgb.Booster], valid: list[np.ndarray]
    ) -> tuple[list[float], np.ndarray, list[CompiledTrees]]:
        """Grow the folds' boosters together, so that all labels choose one number of trees.

        Returns the curve of mean losses, and at that number each account's loss and the trees.
        """

        def advance(rounds: int, fold: int) -> np.ndarray:
            """What so many more trees add to the log-odds of the fold's held-out accounts."""
            # LightGBM keeps its log level for each thread, and takes it from any parameters.
            lgb.Dataset(np.zeros((1, 1)), params=FIXED).construct()
            booster, before = boosters[fold], boosters[fold].current_iteration()
            for _ in range(rounds):
                booster.update()
            if booster.current_iteration() == before:  # Nothing is left to split.
                return np.zeros(len(valid[fold]))
            return np.asarray(booster.predict(valid[fold], before, raw_score=True, num_threads=1))

        stopping, logits = EarlyStopping(PATIENCE), np.zeros(len(folds.labels))
        for rounds_left in range(self.settings.rounds, 0, -STEP):
            logits += folds.joined(folds.map(partial(advance, min(STEP, rounds_left))))
            losses = log_loss(folds.labels, logits)
            if stopping.improved(float(losses.mean())):
                best_losses = losses
            if stopping.should_stop:
                break
        fits = [compiled(booster, STEP * (stopping.best + 1)) for booster in boosters]
        return stopping.losses, best_losses, fits
