"""Boosted trees on an account's profile, its behaviour and its neighbours' aggregates."""

from typing import Any

import lightgbm as lgb
import numpy as np
from pydantic import Field

from ml.core.blending import log_loss
from ml.core.catalogue import Settings
from ml.core.selection import CLEAR, within_noise
from ml.node.model import Folds
from ml.node.trees import FIXED, BotTrees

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
STEP, PATIENCE = 10, 5


class GbtSettings(Settings):
    leaves: int | None = Field(None, ge=2, le=1024)
    learning_rate: float = Field(0.05, gt=0, le=1)
    rounds: int = Field(1000, ge=1, le=10_000)


class Model(BotTrees):
    Settings = GbtSettings
    tuning_cost = scoring_cost = 1

    def grow(self, folds: Folds, data: list[lgb.Dataset], held_out: list[np.ndarray]) -> list[str]:
        def grown(name: str, shape: dict[str, Any]) -> tuple[np.ndarray, list[str]]:
            folds.report(f"trying {name} thresholds")
            parameters = {
                **FIXED,
                **shape,
                "objective": "binary",
                "num_leaves": self.settings.leaves or shape["num_leaves"],
                "learning_rate": self.settings.learning_rate,
                "min_data_in_leaf": min(max(len(folds.labels) // 40, 2), shape["min_data_in_leaf"]),
                "bagging_fraction": 0.8,
                "bagging_freq": 1,
                "lambda_l2": 3,
                "seed": self.setup.seed,
            }
            boosters = [lgb.Booster(parameters, rows) for rows in data]
            curve, least, texts = self._together(folds, boosters, held_out)
            self.curves[f"{name} thresholds, per {STEP} trees"] = curve
            return least, texts

        random_loss, random = grown("random", RANDOM)
        plain_loss, plain = grown("best", PLAIN)
        return random if within_noise(random_loss - plain_loss, CLEAR) else plain

    def _together(
        self, folds: Folds, boosters: list[lgb.Booster], held_out: list[np.ndarray]
    ) -> tuple[list[float], np.ndarray, list[str]]:
        """Grow the folds in step, so that all labels choose one number of trees.

        Returns the curve of mean losses, and at that number each account's loss and the boosters.
        """
        losses: list[float] = []
        odds, most = np.zeros(len(folds.labels)), self.settings.rounds

        def advance(fold: int) -> np.ndarray:
            # LightGBM keeps its log level for each thread, and takes it from any parameters.
            lgb.Dataset(np.zeros((1, 1)), params=FIXED).construct()
            booster, before = boosters[fold], boosters[fold].current_iteration()
            for _ in range(min(STEP, most - STEP * len(losses))):
                booster.update()
            if booster.current_iteration() == before:  # Nothing is left to split.
                return np.zeros(len(held_out[fold]))
            return np.asarray(
                booster.predict(held_out[fold], before, raw_score=True, num_threads=1)
            )

        while STEP * len(losses) < most and len(losses) - np.argmin(losses or 0) <= PATIENCE:
            odds += folds.joined(folds.each(advance))
            by_account = log_loss(folds.labels, odds)
            if by_account.mean() < min(losses, default=np.inf):
                least, rounds = by_account, STEP * (len(losses) + 1)
            losses.append(float(by_account.mean()))
        return losses, least, [booster.model_to_string(rounds) for booster in boosters]
