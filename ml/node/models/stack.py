"""A blend of other models, weighed on their out-of-fold scores. No member is fitted again."""

from typing import ClassVar

import numpy as np

from ml.core.candidate import Files, dump_stack, restore_stack
from ml.node.model import Folds, NodeModel
from ml.node.models import MODELS
from ml.node.neighbourhood import Neighbourhood
from ml.node.results import Reason
from ml.node.trees import NodeTrees, raw_logits_of


class Model(NodeModel):
    members: ClassVar[tuple[str, ...]] = ("graph-gbt", "forest", "relational-gnn", "svm")
    tuning_cost, scoring_cost = 0.01, 6
    expected_inputs: ClassVar[tuple[str, ...]] = ("edges",)
    catalogue = MODELS
    # How firmly the weights are held at equal shares, against the loss summed over all examples.
    penalty: ClassVar[float] = 20

    def fit(self, folds: Folds) -> np.ndarray:
        self.models = {name: folds.tuned(name) for name in self.members}
        terms = np.dstack([model.out_of_fold - self.base for model in self.models.values()])
        self.weights, logits = folds.blended(self.base, terms, 1, self.penalty)
        return logits

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        models, raw = self.models.values(), {}
        if trees := [model for model in models if isinstance(model, NodeTrees)]:
            raw = dict[NodeModel, np.ndarray](
                zip(trees, raw_logits_of(trees, neighbourhood), strict=True)
            )
        raw |= {model: model.raw_logits(neighbourhood) for model in models if model not in raw}
        terms = np.dstack([model.calibrated(raw[model]) - self.base for model in models])
        return self.base + (terms * self.weights).sum(axis=2)

    def evidence(self, neighbourhood: Neighbourhood, contrast: np.ndarray) -> list[Reason]:
        return [
            reason
            for model, weight in zip(self.models.values(), self.weights, strict=True)
            for reason in model.evidence(neighbourhood, contrast * weight * self.calibration[0])
        ]

    def dump_fits(self) -> Files:
        return dump_stack({"weights": self.weights}, self.models)

    def restore_fits(self, files: Files) -> None:
        state, self.models = restore_stack(files, self.setup, self.catalogue.kind)
        self.weights = state["weights"]
