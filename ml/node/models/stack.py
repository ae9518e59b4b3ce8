"""A blend of other models, weighed on their out-of-fold scores. No member is fitted again."""

import numpy as np

from ml.core.blending import blend
from ml.core.candidate import Files, dump_stack, restore_stack
from ml.node.model import Folds, NodeModel
from ml.node.models import MODELS
from ml.node.neighbourhood import Neighbourhood
from ml.node.trees import NodeTrees, raw_logits_of

# How firmly the weights are held at equal shares, against the loss summed over all accounts.
PENALTY = 20


class Model(NodeModel):
    members = ("graph-gbt", "forest", "relational-gnn", "svm")
    tuning_cost, scoring_cost = 0.01, 6
    expected_inputs = ("edges",)

    def fit(self, folds: Folds) -> np.ndarray:
        self.models, base = {name: folds.tuned(name) for name in self.members}, self.base_logit
        terms = np.column_stack([model.out_of_fold - base for model in self.models.values()])
        equal = np.full(len(self.models), 1 / len(self.models))
        fitted = [folds.fold != fold for fold in range(folds.count)]
        weights = [blend(base, terms[rows], folds.labels[rows], equal, PENALTY) for rows in fitted]
        self.weights = np.mean(weights, axis=0).tolist()
        return base + (terms * np.array(weights)[folds.fold]).sum(axis=1)

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        models = self.models.values()
        trees = [model for model in models if isinstance(model, NodeTrees)]
        raw: dict[NodeModel, np.ndarray] = dict(
            zip(trees, raw_logits_of(trees, neighbourhood), strict=True)
        )
        raw |= {model: model.raw_logits(neighbourhood) for model in models if model not in raw}
        terms = np.column_stack([model.calibrated(raw[model]) for model in models])
        return self.base_logit + ((terms - self.base_logit) * self.weights).sum(axis=1)

    def dump_fits(self) -> Files:
        return dump_stack({"weights": self.weights}, self.models)

    def restore_fits(self, files: Files) -> None:
        state, self.models = restore_stack(files, self.setup, MODELS.kind)
        self.weights = state["weights"]
