"""What the LightGBM node models share: a booster a fold, on an account's aggregates."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress

import lightgbm as lgb
import numpy as np

from ml.core import boosting
from ml.core.candidate import Files, Importance
from ml.core.inputs import varying_columns
from ml.core.tree_scorer import CompiledTrees
from ml.node.aggregates import Aggregates
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood

# The folds already take a thread each.
FIXED = boosting.FIXED | {"num_threads": 1}
BINS = {"max_bin": 127, "min_data_in_bin": 1}
# A fold's rows are cut into this many parts, each of which sees only the others' labels. A row's
# own label would come back to it by two hops, and trees find it even in the gap that it leaves.
INNER_FOLDS = 10


class NodeTrees(NodeModel):
    expected_inputs = ("edges",)
    # One a fold.
    fits: list[CompiledTrees]

    @abstractmethod
    def grow(
        self, folds: Folds, train: list[lgb.Dataset], valid: list[np.ndarray]
    ) -> list[CompiledTrees]:
        """Each fold's trees, from its training rows and its held-out inputs [rows, names]."""

    def combined(self, leaf_sums: np.ndarray) -> np.ndarray:
        """Log-odds [rows] from the summed leaves [fits, rows]."""
        return leaf_sums.mean(axis=0)

    def fit(self, folds: Folds) -> np.ndarray:
        seeds, subgraph = folds.neighbourhood.seeds, folds.neighbourhood.subgraph
        aggregates = Aggregates(self.setup, subgraph)
        unlabelled = aggregates.without_labels(seeds)
        inner = np.random.default_rng(self.setup.seed).permutation(len(seeds)) % INNER_FOLDS
        all_values = np.hstack([unlabelled, aggregates.label_shares(subgraph.labels)(seeds)])
        varying = varying_columns(all_values)
        self.names = list(compress(aggregates.names(), varying))
        # LightGBM would take a gap for a zero where training had none.
        self.fill = np.median(all_values[:, varying], axis=0)

        def rows_of(fold: int) -> tuple[lgb.Dataset, np.ndarray]:
            fitted, values = folds.fold != fold, all_values.copy()
            rows_and_visible = [
                (~fitted, fitted),
                *((fitted & (inner == k), fitted & (inner != k)) for k in range(INNER_FOLDS)),
            ]
            for rows, visible in rows_and_visible if self.setup.relations else ():
                shares = aggregates.label_shares(folds.labels_of(visible))
                values[rows, unlabelled.shape[1] :] = shares(seeds[np.flatnonzero(rows)])
            values = self.filled(values[:, varying])
            return boosting.dataset(values[fitted], folds.labels[fitted], BINS), values[~fitted]

        train, valid = zip(*folds.map(rows_of), strict=True)
        self.fits = self.grow(folds, list(train), list(valid))
        by_fold = zip(self.fits, valid, strict=True)
        return folds.joined([self.combined(trees.predict(rows)[None]) for trees, rows in by_fold])

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        return raw_logits_of([self], neighbourhood)[0]

    def filled(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.fill, values)

    def importance(self) -> dict[str, Importance]:
        return {self.setup.classes[1]: boosting.importance(self.fits, self.names)}

    def dump_fits(self) -> Files:
        fill = [None if np.isnan(value) else value for value in self.fill.tolist()]
        texts = {f"{fold}.txt": trees.text.encode() for fold, trees in enumerate(self.fits)}
        return {"inputs.json": json.dumps({"names": self.names, "fill": fill}).encode()} | texts

    def restore_fits(self, files: Files) -> None:
        state = json.loads(files["inputs.json"])
        self.names, self.fill = state["names"], np.array(state["fill"], np.float32)
        texts = (files[f"{fold}.txt"].decode() for fold in range(len(files) - 1))
        self.fits = list(map(CompiledTrees.parse, texts))


def raw_logits_of(models: Sequence[NodeTrees], neighbourhood: Neighbourhood) -> np.ndarray:
    """Log-odds [models, seeds] for models of one setup, whose aggregates are computed only once."""
    aggregates = Aggregates(models[0].setup, neighbourhood.subgraph)
    label_shares, names = aggregates.label_shares(neighbourhood.subgraph.labels), aggregates.names()
    columns = [list(map(names.index, model.names)) for model in models]

    def score(model: NodeTrees, values: np.ndarray) -> np.ndarray:
        values = model.filled(values)
        return model.combined(np.array([trees.predict(values) for trees in model.fits]))

    batches = []
    for seeds in neighbourhood.seeds.batches():
        values = np.hstack([aggregates.without_labels(seeds), label_shares(seeds)])
        batches.append([score(m, values[:, c]) for m, c in zip(models, columns, strict=True)])
    return np.hstack(batches)
