"""A random forest for each class against the rest, on own inputs and neighbours' aggregates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import log_expit

from ml.core.candidate import Files, Importance, nested, within
from ml.node.model import Folds, NodeModel, Setup
from ml.node.models import forest
from ml.node.neighbourhood import Neighbourhood


class Model(NodeModel):
    Settings = forest.Model.Settings
    tuning_cost, scoring_cost = 0, 1.5

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        super().__init__(setup, settings)
        # By the number of the class that each finds. Two classes need only one.
        self.forests = {}
        for k in range(len(setup.classes) == 2, len(setup.classes)):
            name, share = setup.classes[k], setup.shares[k]
            pair = replace(setup, classes=["", name], shares=[1 - share, share], positives=name)
            self.forests[k] = forest.Model(pair, settings)

    def extra_seconds(self, folds: Folds) -> float:
        return len(self.forests) * (1 + len(folds.labels) / 500)

    def fit(self, folds: Folds) -> np.ndarray:
        log_odds: list[np.ndarray] = []
        for k, model in self.forests.items():
            folds.report(f"class {len(log_odds) + 1} of {len(self.forests)}")
            seeds, labels = _against_rest(folds.neighbourhood, k), (folds.labels == k) * 1
            log_odds.append(model.fit(replace(folds, neighbourhood=seeds, labels=labels)))
        return _joined(log_odds)

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        forests = self.forests.items()
        return _joined([model.raw_logits(_against_rest(neighbourhood, k)) for k, model in forests])

    def importance(self) -> dict[str, Importance]:
        return {k: v for model in self.forests.values() for k, v in model.importance().items()}

    def dump_fits(self) -> Files:
        folders = (nested(str(k), model.dump_fits()) for k, model in self.forests.items())
        return {name: data for files in folders for name, data in files.items()}

    def restore_fits(self, files: Files) -> None:
        for k, model in self.forests.items():
            model.restore_fits(within(files, str(k)))


def _against_rest(neighbourhood: Neighbourhood, k: int) -> Neighbourhood:
    """With the label 1 for class `k`, and 0 for the others."""
    labels = neighbourhood.subgraph.labels
    labels = np.where(np.isnan(labels), labels, labels == k)
    return replace(neighbourhood, subgraph=replace(neighbourhood.subgraph, labels=labels))


def _joined(log_odds: list[np.ndarray]) -> np.ndarray:
    return log_odds[0] if len(log_odds) == 1 else log_expit(np.column_stack(log_odds))
