"""A ridge regression on each view of ties, words, author and time, blended into one.

Ridge gives each label's prediction from all the others exactly, so even forty can weigh the views.
Only those weights are stored. A new snapshot has other embeddings, so the regressions are solved
again there, from the labels that the model was fitted on.
"""

import json
from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.linalg import inv, solve
from scipy.sparse import csr_array

from ml.core.candidate import Files
from ml.node.edges import ids
from ml.node.embeddings import is_telling, readable, tfidf, unit
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood, Subgraph
from ml.node.results import Reason
from ml.node.views import WIDTHS, Rows, views

# The sum of the views' weights before the labels move them, and how firmly they are held there.
TOTAL_WEIGHT, PENALTY = 6, 0.1
# The most labels in a regression. With sparse rows, its time grows with their cube.
MAX_FITTED = 3000
BATCH_SIZE = 50_000
NAMED_TERMS = 4

# A view's name, and the columns used of an embedding or 0 for sparse rows.
type Part = tuple[str, int]


class Model(NodeModel):
    tuning_cost, scoring_cost = 1, 1
    is_local = False
    tie = "it reads the embeddings and the labels of this graph"
    # The labels that the regressions were last solved for, and their coefficients.
    _solved: tuple[np.ndarray, dict[Part, np.ndarray]] | None = None

    def fit(self, folds: Folds) -> np.ndarray:
        subgraph, numbers = folds.neighbourhood.subgraph, folds.neighbourhood.numbers
        fitted, targets = self._targets(subgraph.labels)
        places, predictions = np.searchsorted(numbers, fitted), {}
        for name, view in views(subgraph.snapshot, self.setup.entity).items():
            folds.report(name)
            for part, rows in _parts(name, view.rows(numbers)):
                if abs(rows).sum():
                    coefficients, left_out = _ridge(rows[places], targets)
                    predictions[part] = rows @ coefficients
                    predictions[part][places] = left_out
        self.weights: dict[Part, float] = {}
        if not predictions:
            return np.tile(self.base, (len(numbers), 1))
        terms = np.dstack(list(predictions.values()))
        weights, logits = folds.blended(self.base, terms, TOTAL_WEIGHT, PENALTY)
        self.weights = {part: w for part, w in zip(predictions, weights, strict=True) if w}
        return logits

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        logits = np.tile(self.base, (len(neighbourhood.numbers), 1))
        for first in range(0, len(logits), BATCH_SIZE):
            batch = slice(first, first + BATCH_SIZE)
            for _, rows, coefficients in self._terms(neighbourhood, batch):
                logits[batch] += rows @ coefficients
        return logits

    def evidence(self, neighbourhood: Neighbourhood, contrast: np.ndarray) -> list[Reason]:
        """An effect for each topic, with the words or ties that push the same way most."""
        snapshot, entity = neighbourhood.subgraph.snapshot, self.setup.entity
        effects, by_term = Counter[str](), {}
        for name, rows, coefficients in self._terms(neighbourhood, slice(1)):
            effect = (rows @ coefficients)[0] @ contrast * self.calibration[0]
            effects[views(snapshot, entity)[name].topic] += effect
            if name in ("ties", "words"):
                row = csr_array(rows)
                by_term[name] = row.indices, row.data * (coefficients[row.indices] @ contrast)
        reasons = []
        # A node counts among its own ties, which is no news to a reader.
        itself = f"{entity}:{ids(snapshot, entity)[int(neighbourhood.numbers[0])]}"
        for topic, effect in effects.items():
            text = f"Its {topic}"
            if topic in by_term:
                terms, pushes = by_term[topic][0], by_term[topic][1] * np.sign(effect)
                pushes *= is_telling(snapshot, entity, topic)[terms]
                leading = np.argsort(-pushes, kind="stable")[: sum(pushes > 0)]
                names = tfidf(snapshot, entity, topic)[1][terms[leading]]
                shown = [readable(snapshot, n) for n in names.filter(names != itself)[:NAMED_TERMS]]
                text += f" (such as {', '.join(shown)})" if shown else ""
            reasons.append(Reason(input=topic, text=text, effect=float(effect)))
        return reasons

    def dump_fits(self) -> Files:
        return {"weights.json": json.dumps(list(self.weights.items())).encode()}

    def restore_fits(self, files: Files) -> None:
        self.weights = {tuple(part): weight for part, weight in json.loads(files["weights.json"])}

    def _targets(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the nodes to fit, and their centred one-hot classes [nodes, classes].

        Where there are too many, the largest classes give way.
        """
        known = np.flatnonzero(~np.isnan(labels))
        known = np.random.default_rng(self.setup.seed).permutation(known)
        one_hot = np.eye(len(self.base))[labels[known].astype(int)]
        place_in_class = (one_hot.cumsum(axis=0) * one_hot).sum(axis=1)
        kept = np.argsort(place_in_class, kind="stable")[:MAX_FITTED]
        return known[kept], one_hot[kept] - one_hot[kept].sum(axis=0) / max(len(kept), 1)

    def _rows(self, subgraph: Subgraph, numbers: np.ndarray) -> Iterator[tuple[Part, Rows]]:
        """The rows of these nodes in each part that has a weight."""
        by_name = views(subgraph.snapshot, self.setup.entity)
        for name in dict.fromkeys(name for name, _ in self.weights):
            parts = _parts(name, by_name[name].rows(numbers))
            yield from ((part, rows) for part, rows in parts if part in self.weights)

    def _terms(
        self, neighbourhood: Neighbourhood, seeds: slice
    ) -> Iterator[tuple[str, Rows, np.ndarray]]:
        """Each part's view, the seeds' rows, and weighted coefficients [columns, classes]."""
        subgraph, solved = neighbourhood.subgraph, self._solved
        if not solved or solved[0] is not subgraph.labels:
            fitted, targets = self._targets(subgraph.labels)
            parts = self._rows(subgraph, fitted)
            coefficients = {p: self.weights[p] * _ridge(rows, targets)[0] for p, rows in parts}
            solved = self._solved = subgraph.labels, coefficients
        for part, rows in self._rows(subgraph, neighbourhood.numbers[seeds]):
            yield part[0], rows, solved[1][part]


def _parts(name: str, rows: Rows) -> Iterator[tuple[Part, Rows]]:
    if isinstance(rows, csr_array):
        yield (name, 0), rows
    else:
        yield from (((name, width), unit(rows[:, :width]).astype(float)) for width in WIDTHS)


def _ridge(rows: Rows, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients [columns, classes] with a penalty of 1, and leave-one-out predictions."""
    if isinstance(rows, csr_array):
        inverse = inv((rows @ rows.T).toarray() + np.eye(len(targets)), assume_a="pos")
        residuals, freedom = inverse @ targets, inverse.diagonal()
        coefficients = rows.T @ residuals
    else:
        projection = solve(rows.T @ rows + np.eye(rows.shape[1]), rows.T, assume_a="pos")
        coefficients, freedom = projection @ targets, 1 - (rows * projection.T).sum(axis=1)
        residuals = targets - rows @ coefficients
    return coefficients, targets - residuals / freedom[:, None]
