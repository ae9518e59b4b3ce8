"""A fitted node model with all that it needs to score any account of any snapshot."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import expit

from graph.snapshot.files import Snapshot
from ml.core.candidate import Files, nested, within
from ml.core.results import Card
from ml.node import behaviour, inputs, profiles
from ml.node.labels import Labelled, digests
from ml.node.model import NodeModel, Setup
from ml.node.neighbourhood import Neighbourhood, neighbourhood_of
from ml.node.task import NodeTask

DIGITS = 6
# An account needs this share of the profile fields that the model expects.
MIN_PROFILE_SHARE = 1 / 3
STATE_FILE = "detector.json"


@dataclass(frozen=True, eq=False)
class Classifier:
    task: NodeTask
    model: NodeModel
    # Those that it was fitted on, by the accounts' `digests`. No other label reaches a score.
    labels: dict[str, int]

    def neighbourhood(self, snapshot: Snapshot, users: np.ndarray) -> Neighbourhood:
        return neighbourhood_of(snapshot, users, self.model.setup, _fitted_labels(self, snapshot))

    def scores(self, snapshot: Snapshot, users: np.ndarray) -> np.ndarray:
        """The chance of the first class for distinct `users`; NaN where too little is known."""
        setup, scores = self.model.setup, np.full(len(users), np.nan)
        if (known := is_known(snapshot, users, setup.expected, setup.epoch)).any():
            scores[known] = expit(self.model.logits(self.neighbourhood(snapshot, users[known])))
        return scores.round(DIGITS)

    def is_new(self, snapshot: Snapshot, labelled: Labelled) -> np.ndarray:
        """A mask of the accounts whose present label it was not fitted on."""
        return _fitted_labels(self, snapshot)[labelled.users] != labelled.labels

    def dump(self) -> Files:
        state = {"setup": asdict(self.model.setup), "labels": self.labels}
        return {STATE_FILE: json.dumps(state).encode()} | nested("model", self.model.dump())

    @classmethod
    def restore(cls, task: NodeTask, card: Card, files: Files) -> Self:
        state = json.loads(files[STATE_FILE])
        # The first stored models lack `positives`.
        setup = Setup(**{"positives": task.plural(task.classes[0])} | state["setup"])
        model = task.models.kind(card["name"])(setup, card["settings"])
        model.restore(within(files, "model"))
        return cls(task, model, state["labels"])


def profile_fields(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """The inputs that stand for a profile's fields, and the `feature_*` columns of `users`."""
    return [*profiles.FIELDS, *filter(inputs.is_loaded, inputs.available(snapshot, users))]


def is_known(
    snapshot: Snapshot, users: np.ndarray, expected: Sequence[str], epoch: int
) -> np.ndarray:
    """Whether each has enough of the `expected` fields or, with none expected, anything at all."""
    fields = expected or profile_fields(snapshot, users)
    present = ~np.isnan(inputs.compute(snapshot, users, fields, epoch))
    if expected:
        return present.mean(axis=1) >= MIN_PROFILE_SHARE
    counts = (behaviour.column(snapshot, f"graph_{n}")[users] for n in ("ties", "posts", "likes"))
    return np.any([*present.T, *counts], axis=0)


@lru_cache(maxsize=1)
def _fitted_labels(classifier: Classifier, snapshot: Snapshot) -> np.ndarray:
    """For each user of the snapshot, the label that the model was fitted on, or NaN."""
    labels = np.full(len(snapshot.user_ids), np.nan)
    users = classifier.task.labels(snapshot)["label"].is_not_null().arg_true().to_numpy()
    labels[users] = [classifier.labels.get(digest, np.nan) for digest in digests(snapshot, users)]
    return labels
