"""A blend of other models, weighed on scores from fits that left each account out."""

import json

import numpy as np

from ml.core.blending import blend
from ml.core.catalogue import Files, nested, within
from ml.node.model import BotModel, Folds
from ml.node.models import MODELS
from ml.node.neighbourhood import Area

# How firmly the weights are held at equal shares, against the loss summed over all accounts.
PULL = 20


class Model(BotModel):
    members = ("graph-gbt", "forest", "relational-gnn", "svm")
    tuning_cost, scoring_cost = 0.01, 6
    wants = ("edges",)

    def fit(self, folds: Folds) -> np.ndarray:
        self.parts = {name: folds.tuned(name) for name in self.members}
        terms = np.column_stack([part.held_out - self.base for part in self.parts.values()])
        equal = np.full(len(self.parts), 1 / len(self.parts))
        others = [folds.fold != fold for fold in range(folds.count)]
        weights = [blend(self.base, terms[k], folds.labels[k], equal, PULL) for k in others]
        self.weights = np.mean(weights, axis=0).tolist()
        odds: np.ndarray = self.base + (terms * np.array(weights)[folds.fold]).sum(axis=1)
        return odds

    def raw(self, area: Area) -> np.ndarray:
        terms = np.column_stack([part.log_odds(area) - self.base for part in self.parts.values()])
        odds: np.ndarray = self.base + (terms * self.weights).sum(axis=1)
        return odds

    def dump_fits(self) -> Files:
        settings = {name: part.settings.model_dump() for name, part in self.parts.items()}
        files = {"stack.json": json.dumps({"weights": self.weights, "members": settings}).encode()}
        for name, part in self.parts.items():
            files |= nested(name, part.dump())
        return files

    def restore_fits(self, files: Files) -> None:
        state = json.loads(files["stack.json"])
        self.weights, self.parts = state["weights"], {}
        for name, settings in state["members"].items():
            self.parts[name] = MODELS.kind(name)(self.setup, settings)
            self.parts[name].restore(within(files, name))
