"""A random forest on the inputs of `graph-gbt`. It has nothing to tune, which suits few labels."""

import lightgbm as lgb
import numpy as np
from pydantic import Field
from scipy.special import logit

from ml.core.boosting import compiled
from ml.core.candidate import ModelSettings
from ml.core.tree_scorer import CompiledTrees
from ml.node.model import Folds
from ml.node.trees import FIXED, NodeTrees


class Model(NodeTrees):
    class Settings(ModelSettings):
        trees: int = Field(100, ge=1, le=5000)

    tuning_cost, scoring_cost = 1, 1.5

    def grow(
        self, folds: Folds, train: list[lgb.Dataset], valid: list[np.ndarray]
    ) -> list[CompiledTrees]:
        def fit(fold: int) -> CompiledTrees:
            parameters = FIXED | {
                "boosting": "rf",
                "objective": "regression",  # So that a leaf holds its share of the second class.
                "num_leaves": 128,
                "min_data_in_leaf": 1 + len(folds.labels) // 1000,
                "feature_fraction_bynode": min(1, 1.5 / len(self.names) ** 0.5),
                "bagging_fraction": 0.63,
                "bagging_freq": 1,
                "seed": (self.setup.seed + fold) % 2**31,
            }
            return compiled(lgb.train(parameters, train[fold], self.settings.trees))

        return folds.map(fit)

    def combined(self, leaf_sums: np.ndarray) -> np.ndarray:
        trees = np.mean([len(fit.roots) for fit in self.fits])
        return logit((leaf_sums.mean(axis=0) / trees).clip(0, 1) * 0.998 + 0.001)
