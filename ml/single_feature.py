"""Baselines that rank by one feature. A logistic curve per action turns it into a score."""

import json
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from graph.snapshot.arrays import Arrays
from ml.examples import Examples
from ml.model import EngagementModel, Report
from ml.pairs import Pairs

# Plenty for a slope and an intercept.
MAX_ROWS = 200_000


class SingleFeatureModel(EngagementModel):
    feature: ClassVar[str]

    def refit(self, arrays: Arrays, examples: Examples, report: Report) -> None:
        from sklearn.linear_model import LogisticRegression

        examples = examples.sample(MAX_ROWS, self.setup.seed)
        values, curves = self._values(arrays, examples.pairs), []
        for action in self.setup.actions:
            rows, labels = examples.answers(action)
            if 0 < labels.sum() < len(labels):
                fit = LogisticRegression().fit(values[rows], labels)
                curves.append((fit.coef_[0, 0], fit.intercept_[0]))
            else:
                curves.append((0, logit(examples.base_rates()[action])))
        self.curves = np.array(curves, np.float64)

    def score(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        scores: np.ndarray = expit(
            self._values(arrays, pairs) * self.curves[:, 0] + self.curves[:, 1]
        )
        return scores

    def dump(self) -> dict[str, bytes]:
        return {"curves.json": json.dumps(self.curves.tolist()).encode()}

    def restore(self, files: dict[str, bytes]) -> None:
        self.curves = np.array(json.loads(files["curves.json"]))

    def _values(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        return np.log1p(self.features(arrays, pairs, [self.feature]), dtype=np.float64)
