import numpy as np
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml.core.candidate import ModelSettings
from ml.link import features
from ml.link.examples import Examples
from ml.link.model import Fitting
from ml.link.pairs import Pairs
from ml.link.trees import PairTrees, Parameters

# Leaves, least rows a leaf, and whether thresholds are drawn at random, which smooths a large tree.
SHAPES = ((4, 50, False), (15, 200, False), (47, 100, False))
NOISY_SHAPES = ((6, 50, False), (15, 200, True), (47, 100, False))


class Model(PairTrees):
    """LightGBM on the point-in-time features."""

    class Settings(ModelSettings):
        leaves: int | None = Field(None, ge=2, le=1024)
        min_leaf_rows: int | None = Field(None, ge=1, le=1_000_000)
        learning_rate: float | None = Field(None, gt=0, le=1)
        rounds: int = Field(600, ge=1, le=10_000)

    tuning_cost = scoring_cost = 1
    learns_audiences = reads_segments = True

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        self.names = self.choose_inputs(fitting.snapshot, examples, features.INPUTS)

    def feature_names(self) -> tuple[str, ...]:
        return self.names

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return self.features(snapshot, pairs, self.names)

    def leading_actions(self, examples: Examples) -> tuple[int, ...]:
        """Much of an impression's chance is common to all actions, and the rare ones borrow it."""
        if not self.setup.calibrated:
            return self.setup.actions
        taken = np.nansum(examples.labels, axis=0)
        ordered = sorted(self.setup.actions, key=lambda action: -taken[action])
        # An action needs both outcomes to be weighed against the others.
        one_class = [a for a in ordered if len(np.unique(examples.labelled(a)[1])) < 2]
        return tuple({*ordered[: (len(ordered) + 1) // 2], *one_class})

    def parameter_grid(self) -> list[Parameters]:
        settings = self.settings
        shared = {"lambda_l2": 10, "max_delta_step": 4, "feature_fraction": 0.4}
        step, shapes = 0.08, SHAPES
        if self.setup.calibrated:  # Impressions are noisier than picks among sampled tweets.
            step, shapes = 0.05, NOISY_SHAPES
            shared |= {"lambda_l2": 100, "bagging_fraction": 0.8, "bagging_freq": 1}
        shared["learning_rate"] = settings.learning_rate or step
        grid = ((settings.leaves or a, settings.min_leaf_rows or b, c) for a, b, c in shapes)
        return [
            {"num_leaves": leaves, "min_data_in_leaf": rows, "extra_trees": random, **shared}
            for leaves, rows, random in dict.fromkeys(grid)
        ]
