"""A user's estimator in scikit-learn's manner, on the standardised inputs of each engine."""

import json
from typing import Any

import numpy as np

from flockgraph import estimators
from graph.snapshot.files import Snapshot
from ml.core.candidate import Files, nested, within
from ml.core.inputs import varying_columns
from ml.forecast import model as forecast
from ml.link import features
from ml.link.examples import Examples
from ml.link.model import Fitting, PairModel
from ml.link.pairs import Pairs
from ml.node import model as node
from ml.node.aggregates import Aggregates
from ml.node.neighbourhood import Neighbourhood
from ml.node.scaling import Scaling
from ml.plugins.adapter import Adapter, require_numbers
from ml.text.vectors import TweetVectors

# The rows to score at once, which bounds the memory that scaling takes.
BATCH_SIZE = 50_000


class Estimator(Adapter):
    def fitted(self, x: np.ndarray, y: np.ndarray) -> bytes:
        """A new fit in its stored form, so that what is validated is what will be served."""
        with self.plugin.blamed("in `fit`"):
            estimator = self.created()
            estimator.fit(x, y)
        with self.plugin.blamed("to be stored"):
            return estimators.dumps(estimator)

    def loaded(self, files: Files) -> list[Any]:
        """The estimators of the files `0.skops`, `1.skops` and so on."""
        count = sum(name.endswith(".skops") for name in files)
        with self.plugin.blamed("to be restored"):
            return [estimators.loads(files[f"{n}.skops"], type(self).create) for n in range(count)]

    def chances(self, estimator: Any, x: np.ndarray, classes: int) -> np.ndarray:
        """float64 [rows, classes]."""
        with self.plugin.blamed("in `predict_proba`"):
            chances = np.asarray(estimator.predict_proba(x.copy()), float)
            require_numbers(chances, (len(x), classes))
            if chances.min() < -1e-6 or chances.max() > 1 + 1e-6:
                raise ValueError("its probabilities are not between 0 and 1")
        return chances.clip(0, 1)


class PairEstimator(Estimator, PairModel):
    """A classifier for each action, on the features of `graph-gbt`."""

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        names = self.choose_inputs(fitting.snapshot, examples, features.INPUTS)
        values = self.features(fitting.snapshot, examples.pairs, names)
        scaling = Scaling.fitted(values, range(len(names)))
        x = np.vstack([scaling.transform(values[rows]) for rows in _batches(len(values))])
        files = {"inputs.json": json.dumps({"names": names, "scaling": scaling}).encode()}
        for number, action in enumerate(self.setup.actions):
            fitting.report(f"action {number + 1} of {len(self.setup.actions)}")
            rows, labels = examples.labelled(action)
            files[f"{number}.skops"] = self.fitted(x[rows].copy(), labels.astype(int))
        self.restore(files | nested("text", self.text.dump() if self.text else {}))

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        scores = np.empty((len(pairs), len(self.fits)))
        for rows in _batches(len(pairs)):
            x = self.scaling.transform(self.features(snapshot, pairs[rows], self.names))
            scores[rows] = np.column_stack([self.chances(fit, x, 2)[:, 1] for fit in self.fits])
        return scores

    def feature_names(self) -> list[str]:
        return self.names

    def dump(self) -> Files:
        return self.files

    def restore(self, files: Files) -> None:
        state = json.loads(files["inputs.json"])
        self.names: list[str] = state["names"]
        self.text = TweetVectors.restore(text) if (text := within(files, "text")) else None
        self.files, self.fits, self.scaling = files, self.loaded(files), Scaling(*state["scaling"])


class NodeEstimator(Estimator, node.NodeModel):
    """A classifier for each fold, on a node's inputs and the aggregates of its neighbours'."""

    def fit(self, folds: node.Folds) -> np.ndarray:
        aggregates = Aggregates(self.setup, folds.neighbourhood.subgraph)
        values = aggregates.without_labels(folds.neighbourhood.seeds)
        scaling = Scaling.fitted(values, np.flatnonzero(varying_columns(values)).tolist())
        x, files, classes = scaling.transform(values), {}, []
        for fold in range(folds.count):
            folds.report(f"fold {fold + 1} of {folds.count}")
            # A class with a single label is absent from one fit.
            present, labels = np.unique(folds.labels[folds.fold != fold], return_inverse=True)
            files[f"{fold}.skops"] = self.fitted(x[folds.fold != fold], labels)
            classes.append(present.astype(int).tolist())
        state = {"scaling": scaling, "classes": classes}
        self.restore_fits(files | {"inputs.json": json.dumps(state).encode()})
        return folds.joined([self._logits(k, x[folds.fold == k]) for k in range(folds.count)])

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        aggregates, parts = Aggregates(self.setup, neighbourhood.subgraph), []
        for seeds in neighbourhood.seeds.batches():
            x = self.scaling.transform(aggregates.without_labels(seeds))
            parts.append(np.mean([self._logits(k, x) for k in range(len(self.fits))], axis=0))
        return np.vstack(parts)

    def dump_fits(self) -> Files:
        return self.files

    def restore_fits(self, files: Files) -> None:
        state = json.loads(files["inputs.json"])
        self.scaling, self.classes = Scaling(*state["scaling"]), state["classes"]
        self.files, self.fits = files, self.loaded(files)

    def _logits(self, fold: int, x: np.ndarray) -> np.ndarray:
        chances, present = np.zeros((len(x), len(self.base))), self.classes[fold]
        chances[:, present] = self.chances(self.fits[fold], x, len(present))
        return np.log(chances + 1 / node.MAX_ODDS)


class ForecastEstimator(Estimator, forecast.ForecastModel):
    """A regressor for each action and fold, on the numeric inputs."""

    def fit(self, folds: forecast.Folds) -> tuple[Files, np.ndarray]:
        scaling = self.setup.scaling(folds.inputs)
        x = scaling.transform(self.setup.matrix(folds.inputs))
        files = {"scaling.json": json.dumps(scaling).encode()}
        for fold, (rows, _) in enumerate(folds):
            files[f"{fold}.skops"] = self.fitted(x[rows], folds.growth[rows])
        by_fold = zip(self.loaded(files), folds, strict=True)
        return files, np.concatenate([self._growth(fit, x[held]) for fit, (_, held) in by_fold])

    def regressor(self, action: str, files: Files) -> forecast.Regressor:
        scaling, fits = Scaling(*json.loads(files["scaling.json"])), self.loaded(files)

        def growth(rows: forecast.Inputs) -> np.ndarray:
            x = scaling.transform(self.setup.matrix(rows))
            return np.mean([self._growth(fit, x) for fit in fits], axis=0) if len(x) else x[:, 0]

        return growth

    def _growth(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        with self.plugin.blamed("in `predict`"):
            growth = np.asarray(estimator.predict(x.copy()), float)
            require_numbers(growth, (len(x),))
        return growth


def _batches(rows: int) -> list[slice]:
    return [slice(first, first + BATCH_SIZE) for first in range(0, rows, BATCH_SIZE)]


ADAPTERS = {"engagement": PairEstimator, "labels": NodeEstimator, "popularity": ForecastEstimator}
