import numpy as np
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml.core.catalogue import Settings
from ml.link import features
from ml.link.examples import Examples
from ml.link.model import Fitting
from ml.link.pairs import Pairs
from ml.link.trees import Parameters, TreeModel

# Leaves, least rows a leaf, and whether thresholds are drawn at random, which smooths a large tree.
SHAPES = ((4, 50, False), (15, 200, False), (47, 100, False))
NOISY_SHAPES = ((6, 50, False), (15, 200, True), (47, 100, False))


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

    def leaders(self, examples: Examples) -> tuple[int, ...]:
        """Much of an impression's chance is common to all actions, and the rare ones borrow it."""
        if not self.setup.calibrated:
            return self.setup.actions
        taken = np.nansum(examples.labels, axis=0)
        ordered = sorted(self.setup.actions, key=lambda action: -taken[action])
        # An action needs both outcomes to be weighed against the others.
        lopsided = [a for a in ordered if len(np.unique(examples.answers(a)[1])) < 2]
        return tuple({*ordered[: (len(ordered) + 1) // 2], *lopsided})

    def candidates(self) -> list[Parameters]:
        given = self.settings
        shared = {"lambda_l2": 10, "max_delta_step": 4, "feature_fraction": 0.4}
        step, shapes = 0.08, SHAPES
        if self.setup.calibrated:  # Impressions are noisier than picks among sampled tweets.
            step, shapes = 0.05, NOISY_SHAPES
            shared |= {"lambda_l2": 100, "bagging_fraction": 0.8, "bagging_freq": 1}
        shared["learning_rate"] = given.learning_rate or step
        tried = ((given.leaves or a, given.min_leaf_rows or b, c) for a, b, c in shapes)
        return [
            {"num_leaves": leaves, "min_data_in_leaf": rows, "extra_trees": random, **shared}
            for leaves, rows, random in dict.fromkeys(tried)
        ]
