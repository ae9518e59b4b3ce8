import numpy as np
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml import features
from ml.examples import Examples
from ml.model import Fitting, Settings
from ml.pairs import Pairs
from ml.trees import Parameters, TreeModel

# (leaves, least rows a leaf)
SHAPES = ((4, 50), (15, 200), (47, 100))


class GbtSettings(Settings):
    leaves: int | None = Field(None, ge=2, le=1024)
    min_leaf_rows: int | None = Field(None, ge=1, le=1_000_000)
    learning_rate: float | None = Field(None, gt=0, le=1)
    rounds: int = Field(600, ge=1, le=10_000)


class Model(TreeModel):
    """LightGBM on the point-in-time features."""

    Settings = GbtSettings
    tuning_cost = scoring_cost = 1

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        self.names = self.useful_features(fitting.snapshot, examples, features.INPUTS)

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return self.features(snapshot, pairs, self.names)

    def candidates(self) -> list[Parameters]:
        given = self.settings
        shapes = dict.fromkeys((given.leaves or a, given.min_leaf_rows or b) for a, b in SHAPES)
        shared = {
            "learning_rate": given.learning_rate or 0.08,
            "lambda_l2": 10,
            "max_delta_step": 4,
            "feature_fraction": 0.4,
        }
        if self.setup.calibrated:  # Impressions are noisier than picks among sampled tweets.
            step = given.learning_rate or 0.04
            shared |= {"learning_rate": step, "bagging_fraction": 0.8, "bagging_freq": 1}
        return [{"num_leaves": a, "min_data_in_leaf": b, **shared} for a, b in shapes]
