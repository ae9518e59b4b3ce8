"""Baselines that rank by one feature. A logistic curve per action turns it into a score."""

import json
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit
lazy from sklearn.linear_model import LogisticRegression

from graph.snapshot.files import Snapshot
from ml.core.candidate import Files
from ml.link.examples import Examples
from ml.link.model import Effects, Fitting, PairModel
from ml.link.pairs import Pairs

# Plenty for a slope and an intercept.
MAX_ROWS = 200_000


class SingleFeatureModel(PairModel):
    feature: ClassVar[str]
    tuning_cost = 0.05
    scoring_cost = 0.2
    reads_segments = True

    def feature_names(self) -> list[str]:
        return [self.feature]

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        examples = examples.sample(MAX_ROWS, self.setup.seed)
        values, lines = self._values(fitting.snapshot, examples.pairs), []
        for action in self.setup.actions:
            rows, labels = examples.labelled(action)
            if 0 < labels.sum() < len(labels):
                fit = LogisticRegression().fit(values[rows], labels)
                lines.append((fit.coef_[0, 0], fit.intercept_[0]))
            else:
                lines.append((0, logit(examples.base_rates()[action])))
        self.lines = np.array(lines, np.float64)

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return expit(self._values(snapshot, pairs) * self.lines[:, 0] + self.lines[:, 1])

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects:
        values = self.features(snapshot, pairs, [self.feature])
        return Effects([self.feature], values, self.lines[:, 0, None, None] * np.log1p(values))

    def dump(self) -> Files:
        return {"lines.json": json.dumps(self.lines.tolist()).encode()}

    def restore(self, files: Files) -> None:
        self.lines = np.array(json.loads(files["lines.json"]))

    def _values(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return np.log1p(self.features(snapshot, pairs, [self.feature]), dtype=np.float64)
