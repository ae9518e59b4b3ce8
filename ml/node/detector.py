"""A fitted bot model with all that it needs to score any account of any snapshot."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
from scipy.special import expit

from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml.core.catalogue import Files, nested, within
from ml.core.registry import Card, Registry
from ml.node import behaviour, inputs, profiles
from ml.node.labels import Labelled, digests
from ml.node.model import BotModel, Setup
from ml.node.models import MODELS
from ml.node.neighbourhood import Area, area

DIGITS = 6
# An account needs this share of the profile fields that the model expects.
LEAST_PROFILE = 1 / 3


@dataclass(frozen=True, eq=False)
class Detector:
    """`labels` are those that it was fitted on, by digest. No other label reaches a score."""

    model: BotModel
    labels: dict[str, int]

    def area(self, snapshot: Snapshot, users: np.ndarray) -> Area:
        setup, known = self.model.setup, _known_labels(self, snapshot)
        return area(snapshot, users, setup.inputs, setup.relations, setup.epoch, known)

    def scores(self, snapshot: Snapshot, users: np.ndarray) -> np.ndarray:
        """For distinct users, the chance of being a bot; NaN where too little is known."""
        setup, scores = self.model.setup, np.full(len(users), np.nan)
        if (enough := is_known(snapshot, users, setup.expected, setup.epoch)).any():
            scores[enough] = expit(self.model.log_odds(self.area(snapshot, users[enough])))
        return scores.round(DIGITS)

    def is_new(self, snapshot: Snapshot, accounts: Labelled) -> np.ndarray:
        """Which of their labels it was not fitted on."""
        new: np.ndarray = _known_labels(self, snapshot)[accounts.users] != accounts.labels
        return new

    def dump(self) -> Files:
        state = {"setup": asdict(self.model.setup), "labels": self.labels}
        return {"detector.json": json.dumps(state).encode()} | nested("model", self.model.dump())


@lru_cache(maxsize=2)
def load(store: Store, model_id: str) -> tuple[Card, Detector]:
    card = Registry(store).find(model_id)
    files = Registry(store).files(card)
    state = json.loads(files["detector.json"])
    model = MODELS.kind(card["name"])(Setup(**state["setup"]), card["settings"])
    model.restore(within(files, "model"))
    return card, Detector(model, state["labels"])


def profile_fields(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    return [*profiles.FIELDS, *filter(inputs.is_given, inputs.available(snapshot, users))]


def is_known(
    snapshot: Snapshot, users: np.ndarray, expected: Sequence[str], epoch: int
) -> np.ndarray:
    """Whether each has enough of the `expected` fields or, with none expected, anything at all."""
    fields = expected or profile_fields(snapshot, users)
    has = ~np.isnan(inputs.compute(snapshot, users, fields, epoch))
    if expected:
        enough: np.ndarray = has.mean(axis=1) >= LEAST_PROFILE
        return enough
    acts = (behaviour.column(snapshot, f"graph_{n}")[users] for n in ("ties", "posts", "likes"))
    return np.any([*has.T, *acts], axis=0)


@lru_cache(maxsize=1)
def _known_labels(detector: Detector, snapshot: Snapshot) -> np.ndarray:
    known = np.full(len(snapshot.user_ids), np.nan)
    users = snapshot.tables.nodes["User"]["label"].is_not_null().arg_true().to_numpy()
    known[users] = [detector.labels.get(digest, np.nan) for digest in digests(snapshot, users)]
    return known
