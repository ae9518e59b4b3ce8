"""Boosted trees on an account's profile, its behaviour and its neighbours' aggregates."""

import lightgbm as lgb
import numpy as np
from pydantic import Field

from ml.blending import log_loss
from ml.bots.model import Folds
from ml.bots.trees import FIXED, BotTrees
from ml.catalogue import Settings

# Leaves, and whether thresholds are drawn at random, which suits few or noisy labels.
SHAPES = ((6, False), (24, True))
STEP, PATIENCE = 10, 5


class GbtSettings(Settings):
    leaves: int | None = Field(None, ge=2, le=1024)
    learning_rate: float = Field(0.05, gt=0, le=1)
    rounds: int = Field(1000, ge=1, le=10_000)


class Model(BotTrees):
    Settings = GbtSettings
    tuning_cost = scoring_cost = 1

    def grow(self, folds: Folds, data: list[lgb.Dataset], held_out: list[np.ndarray]) -> list[str]:
        tried = {}
        for leaves, random in SHAPES:
            leaves = self.settings.leaves or leaves
            folds.report(f"trying {leaves} leaves")
            parameters = FIXED | {
                "objective": "binary",
                "num_leaves": leaves,
                "extra_trees": random,
                "learning_rate": self.settings.learning_rate,
                "min_data_in_leaf": int(np.clip(len(folds.labels) // 40, 2, 20)),
                "feature_fraction": 0.3,
                "bagging_fraction": 0.8,
                "bagging_freq": 1,
                "lambda_l2": 3,
                "seed": self.setup.seed,
            }
            losses, texts = self._together(
                folds, [lgb.Booster(parameters, d) for d in data], held_out
            )
            tried[min(losses)] = texts
            self.curves[f"{leaves} leaves, per {STEP} trees"] = losses
        return tried[min(tried)]

    def _together(
        self, folds: Folds, boosters: list[lgb.Booster], held_out: list[np.ndarray]
    ) -> tuple[list[float], list[str]]:
        """Grow the folds in step, so that all labels choose one number of trees."""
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
            losses.append(float(log_loss(folds.labels, odds).mean()))
        rounds = STEP * (int(np.argmin(losses)) + 1)
        return losses, [booster.model_to_string(rounds) for booster in boosters]
