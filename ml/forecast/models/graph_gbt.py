"""LightGBM on the numeric inputs."""

from typing import Any

import numpy as np
from pydantic import Field
lazy import lightgbm as lgb

from ml.core.candidate import Files, Importance, ModelSettings
from ml.core.tree_scorer import CompiledTrees
from ml.forecast.inputs import Inputs
from ml.forecast.model import Folds, ForecastModel, Regressor
lazy from ml.core import boosting

# Random thresholds and few inputs a tree, since there are seldom more than some thousand posts.
PARAMETERS = {
    "objective": "l2",
    "learning_rate": 0.06,
    "num_leaves": 24,
    "min_data_in_leaf": 15,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
}


class Model(ForecastModel):
    class Settings(ModelSettings):
        rounds: int = Field(400, ge=1, le=10_000)

    tuning_cost, scoring_cost = 1, 1

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        values, scale = self.setup.matrix(folds.inputs), self._scale(folds.action, folds.inputs)
        result: dict[str, Any] = lgb.cv(
            boosting.FIXED | PARAMETERS | {"seed": self.setup.seed},
            lgb.Dataset(values, folds.growth / scale, weight=scale**2),
            self.settings.rounds,
            list(folds),
            callbacks=[lgb.early_stopping(boosting.PATIENCE, verbose=False)],
            return_cvbooster=True,
        )
        curve = self.curves[folds.action] = list(map(float, result["valid l2-mean"]))
        fits = [boosting.compiled(fit, len(curve)) for fit in result["cvbooster"].boosters]
        growth = [fit.predict(values[held]) for fit, (_, held) in zip(fits, folds, strict=True)]
        files = {f"{n}.txt": fit.text.encode() for n, fit in enumerate(fits)}
        return files, scale * np.concatenate(growth)

    def regressor(self, action: str, files: Files) -> Regressor:
        fits = _trees(files)

        def growth(rows: Inputs) -> np.ndarray:
            values = self.setup.matrix(rows)
            return self._scale(action, rows) * np.mean([fit.predict(values) for fit in fits], 0)

        return growth

    def importance(self) -> dict[str, Importance]:
        names = list(self.setup.typical)
        return {action: boosting.importance(_trees(f), names) for action, f in self.fits.items()}

    def _scale(self, action: str, rows: Inputs) -> np.ndarray:
        """What the trees' sum is multiplied by. Alone, they would not reach 0 at the horizon."""
        return np.sqrt(self.setup.room(action, rows)).clip(0.01)


def _trees(files: Files) -> list[CompiledTrees]:
    return [CompiledTrees.parse(text.decode()) for text in files.values()]
