"""Score accounts that came after a snapshot, at the cost of their neighbourhoods alone."""

import numpy as np

from graph.snapshot.files import Snapshot
from graph.snapshot.splicing import Numbering
from ml.node import inputs
from ml.node.classifier import Classifier, fitted_labels
from ml.node.neighbourhood import Neighbourhood, two_hops
from ml.node.ties import Ends, ties


class NewcomerScorer:
    """Keeps the inputs and ties of all accounts in `base`, to be the neighbours of later ones.

    A newcomer's own inputs and ties are exact, whereas these neighbours are as they were in `base`.
    """

    def __init__(self, classifier: Classifier, base: Snapshot) -> None:
        self.classifier, self.base, self.setup = classifier, base, classifier.model.setup
        self._inputs = self._inputs_in(base, np.arange(len(base.user_ids)))
        self._ties, self._labels = ties(base), fitted_labels(classifier, base)

    def probabilities(self, recent: Snapshot, users: np.ndarray) -> np.ndarray:
        """[users, classes] for accounts that `base` lacks, numbered as in its `recent` segment."""
        return self.classifier.probabilities(recent, users, self.neighbourhood)

    def neighbourhood(self, recent: Snapshot, users: np.ndarray) -> Neighbourhood:
        """Its nodes have the numbers of `base`, and newcomers those after its blank row."""
        numbers, _, size = Numbering.of(recent.user_ids, self.base.user_ids)
        blank = len(self.base.user_ids)
        newcomers = np.flatnonzero(numbers > blank)

        def grown(relation: str) -> Ends:
            added = numbers[np.array(ties(recent)[relation])]
            users, others = np.hstack([self._ties[relation], added[:, (added > blank).any(axis=0)]])
            return users, others

        def inputs_of(nodes: np.ndarray) -> np.ndarray:
            is_new = nodes > blank
            values = np.empty((len(nodes), len(self.setup.inputs)), np.float32)
            values[~is_new] = self._inputs[nodes[~is_new]]
            values[is_new] = self._inputs_in(recent, newcomers[nodes[is_new] - blank - 1])
            return values

        relations = {name: grown(name) for name in self.setup.relations}
        labels = np.append(self._labels, np.full(size - blank, np.nan))
        return two_hops(self.base, numbers[users], relations, inputs_of, labels)

    def _inputs_in(self, snapshot: Snapshot, users: np.ndarray) -> np.ndarray:
        return inputs.compute(snapshot, users, self.setup.inputs, self.setup.epoch)
