"""A random forest on the inputs of `graph-gbt`. It has nothing to tune, which suits few labels."""

import lightgbm as lgb
import numpy as np
from pydantic import Field
from scipy.special import logit

from ml.core.catalogue import Settings
from ml.node.model import Folds
from ml.node.trees import FIXED, BotTrees


class ForestSettings(Settings):
    trees: int = Field(100, ge=1, le=5000)


class Model(BotTrees):
    Settings = ForestSettings
    tuning_cost, scoring_cost = 1, 1.5

    def grow(self, folds: Folds, data: list[lgb.Dataset], held_out: list[np.ndarray]) -> list[str]:
        def fit(fold: int) -> str:
            parameters = FIXED | {
                "boosting": "rf",
                "objective": "regression",  # So that a leaf holds its share of bots.
                "num_leaves": 128,
                "min_data_in_leaf": 1 + len(folds.labels) // 1000,
                "feature_fraction_bynode": min(1, 1.5 / len(self.names) ** 0.5),
                "bagging_fraction": 0.63,
                "bagging_freq": 1,
                "seed": (self.setup.seed + fold) % 2**31,
            }
            return lgb.train(parameters, data[fold], self.settings.trees).model_to_string()

        return folds.each(fit)

    def odds(self, sums: np.ndarray) -> np.ndarray:
        trees = np.mean([len(forest.roots) for forest in self.forests])
        odds: np.ndarray = logit((sums.mean(axis=0) / trees).clip(0, 1) * 0.998 + 0.001)
        return odds
