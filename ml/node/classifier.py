"""A fitted node model with all that it needs to classify any account or post of any snapshot."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import softmax

from graph.core.schema import UNDATED
from graph.snapshot.files import Snapshot
from ml.core.candidate import Files, nested, within
from ml.core.results import Card, Share
from ml.node import behaviour, inputs, posts, profiles
from ml.node.edges import ids
from ml.node.labels import Labelled, digests
from ml.node.metrics import likeliest
from ml.node.model import NodeModel, Setup
from ml.node.neighbourhood import Neighbourhood, neighbourhood_of
from ml.node.shares import HeldOut, corrected_shares
from ml.node.task import NodeTask

DIGITS = 6
# An account needs this share of the profile fields that the model expects.
MIN_PROFILE_SHARE = 1 / 3
STATE_FILE = "detector.json"


@dataclass(frozen=True, eq=False)
class Classifier:
    task: NodeTask
    model: NodeModel
    # The class numbers that it was fitted on, by `digests`. No other label reaches a score.
    labels: dict[str, int]
    # What shares are corrected by. The first stored models lack it.
    held_out: HeldOut | None = None
    # The share of each probability that is spread evenly over the classes.
    doubt: float = 0

    @property
    def classes(self) -> Sequence[str]:
        return self.model.setup.classes

    def neighbourhood(self, snapshot: Snapshot, numbers: np.ndarray) -> Neighbourhood:
        return neighbourhood_of(snapshot, numbers, self.model.setup, fitted_labels(self, snapshot))

    def probabilities(
        self,
        snapshot: Snapshot,
        numbers: np.ndarray,
        neighbourhood: Callable[[Snapshot, np.ndarray], Neighbourhood] | None = None,
    ) -> np.ndarray:
        """[numbers, classes] for distinct users or tweets; NaN where too little is known.

        `neighbourhood` takes the place of the method, where the snapshot is not the whole graph.
        """
        setup, chances = self.model.setup, np.full((len(numbers), len(self.classes)), np.nan)
        if (known := is_known(snapshot, numbers, setup.entity, setup.expected, setup.epoch)).any():
            seeds = (neighbourhood or self.neighbourhood)(snapshot, numbers[known])
            chances[known] = self.chances(self.model.logits(seeds))
        return chances.round(DIGITS)

    def chances(self, logits: np.ndarray) -> np.ndarray:
        """The probabilities for calibrated logits [rows, classes]. Doubt changes no ranking."""
        return (1 - self.doubt) * softmax(logits, axis=1) + self.doubt / len(self.classes)

    def scores(self, snapshot: Snapshot, numbers: np.ndarray) -> np.ndarray:
        """The probability [numbers] of the last class, such as `bot`."""
        return self.probabilities(snapshot, numbers)[:, -1]

    def shares(
        self, snapshot: Snapshot, numbers: np.ndarray, probabilities: np.ndarray
    ) -> list[Share]:
        """Among those of `numbers` that have `probabilities`. A fitted label counts as it is."""
        is_scored, size = ~np.isnan(probabilities[:, 0]), len(self.classes)
        if not (self.held_out and is_scored.any()):
            return []
        labels = fitted_labels(self, snapshot)[numbers[is_scored]]
        # Without the doubt, as the held-out ones are.
        probabilities = (probabilities[is_scored] - self.doubt / size) / (1 - self.doubt)
        known = np.bincount(labels[~np.isnan(labels)].astype(int), minlength=size)
        figures = corrected_shares(self.held_out, probabilities[np.isnan(labels)], known)
        counts = np.bincount(likeliest(probabilities), minlength=size).tolist()
        return [
            Share(label=name, count=count, share=share, low=low, high=high)
            for name, count, share, low, high in zip(
                self.classes, counts, *figures.round(4).tolist(), strict=True
            )
        ]

    def is_new(self, snapshot: Snapshot, labelled: Labelled, classes: Sequence[str]) -> np.ndarray:
        """A mask of the examples whose present label, among `classes`, it was not fitted on."""
        places = self.translation(classes)
        own = np.where(places.any(axis=0), places.argmax(axis=0), -1)[labelled.labels]
        return fitted_labels(self, snapshot)[labelled.numbers] != own

    def translation(self, classes: Sequence[str]) -> np.ndarray:
        """bool [own classes, classes]: which are the same. A task's classes may have changed."""
        return np.equal.outer(np.array(self.classes), np.array(classes))

    def dump(self) -> Files:
        fields = {"labels": self.labels, "held_out": self.held_out, "doubt": self.doubt}
        state = {"setup": asdict(self.model.setup), **fields}
        return {STATE_FILE: json.dumps(state).encode()} | nested("model", self.model.dump())

    @classmethod
    def restore(cls, task: NodeTask, card: Card, files: Files) -> Self:
        state = json.loads(files[STATE_FILE])
        setup = state["setup"]
        if rate := setup.pop("base_rate", None):  # The first stored models were all of bots.
            setup |= {"entity": "user", "classes": task.classes, "shares": [1 - rate, rate]}
            setup |= {"positives": task.positives}
        model = task.models.kind(card["name"])(Setup(**setup), card["settings"])
        model.restore(within(files, "model"))
        held_out = HeldOut(*state["held_out"]) if state.get("held_out") else None
        return cls(task, model, state["labels"], held_out, state.get("doubt", 0))


def profile_fields(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """The inputs that stand for a profile's fields, and the `feature_*` columns of `users`."""
    return [*profiles.FIELDS, *filter(inputs.is_loaded, inputs.available(snapshot, users))]


def is_known(
    snapshot: Snapshot, numbers: np.ndarray, entity: str, expected: Sequence[str], epoch: int
) -> np.ndarray:
    """Whether each has enough of the `expected` fields or, with none expected, anything at all."""
    if entity == "tweet":
        content = snapshot.arrays.content
        sizes = [*posts.RECEIVED, "text_length"]
        facts = [
            content.author[numbers] < len(snapshot.user_ids),
            content.created_at[numbers] != UNDATED,
            *(inputs.compute(snapshot, numbers, sizes, epoch, entity).T > 0),
        ]
        return np.any(facts, axis=0)
    fields = expected or profile_fields(snapshot, numbers)
    present = ~np.isnan(inputs.compute(snapshot, numbers, fields, epoch))
    if expected:
        return present.mean(axis=1) >= MIN_PROFILE_SHARE
    acts = (behaviour.column(snapshot, f"graph_{n}")[numbers] for n in ("ties", "posts", "likes"))
    return np.any([*present.T, *acts], axis=0)


@lru_cache(maxsize=2)
def fitted_labels(classifier: Classifier, snapshot: Snapshot) -> np.ndarray:
    """For each user or tweet of the snapshot, the class that the model was fitted on, or NaN."""
    entity = classifier.model.setup.entity
    labels = np.full(len(ids(snapshot, entity)), np.nan)
    numbers = np.flatnonzero(classifier.task.may_be_labelled(snapshot))
    labels[numbers] = [classifier.labels.get(d, np.nan) for d in digests(snapshot, entity, numbers)]
    return labels
