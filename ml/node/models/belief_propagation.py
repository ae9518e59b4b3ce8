"""Loopy belief propagation over the ties alone, seeded by the training labels."""

import json
from functools import lru_cache

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.special import expit

from graph.snapshot.files import Snapshot
from ml.core.catalogue import Files, Settings
from ml.node.model import BotModel, Folds
from ml.node.neighbourhood import Area
from ml.node.ties import ties

DAMPING = 0.5
# Seconds for one step along one tie.
PACE = 1e-7


class BeliefSettings(Settings):
    steps: int = Field(15, ge=1, le=1000)


class Model(BotModel):
    Settings = BeliefSettings
    tuning_cost, scoring_cost = 0.1, 8
    anchored = True
    wants = ("edges",)

    def extra_seconds(self, folds: Folds) -> float:
        count = _pairs(folds.area.around.snapshot).shape[1]
        return float(PACE * count * self.settings.steps * folds.count)

    def fit(self, folds: Folds) -> np.ndarray:
        area = folds.area
        pairs = _pairs(area.around.snapshot)

        def held_out(fold: int) -> np.ndarray:
            known = folds.labels_of(folds.fold != fold)
            seeds = area[np.flatnonzero(folds.fold == fold)]
            return self._beliefs(seeds, known, _potentials(known[pairs]))

        self.potentials = _potentials(area.around.labels[pairs])
        return folds.joined(folds.each(held_out))

    def raw(self, area: Area) -> np.ndarray:
        return self._beliefs(area, area.around.labels, self.potentials)

    def dump_fits(self) -> Files:
        return {"potentials.json": json.dumps(self.potentials.tolist()).encode()}

    def restore_fits(self, files: Files) -> None:
        self.potentials = np.array(json.loads(files["potentials.json"]))

    def _beliefs(self, area: Area, labels: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """The base rate and the neighbours' messages, without a seed's own label."""
        around, size = area.around, len(labels)
        senders = _pairs(around.snapshot)
        # Row 0 has the messages along the ties, and row 1 those against them, as log-odds.
        receivers, messages = senders[::-1], np.zeros(senders.shape)
        seeded, table = labels[senders], np.array([potentials, potentials.T])[..., None]
        for _ in range(self.settings.steps):
            beliefs = self.base + np.bincount(receivers.ravel(), messages.ravel(), size)
            bot = np.where(np.isnan(seeded), expit(beliefs[senders] - messages[::-1]), seeded)
            as_human, as_bot = (bot * table[:, 1, k] + (1 - bot) * table[:, 0, k] for k in (0, 1))
            messages += DAMPING * (np.log(as_bot / as_human) - messages)
        sent = csr_array((messages.ravel(), (receivers.ravel(), senders.ravel())), (size, size))
        heard = sent[:, around.users[: area.seeds.nodes]][area.users] * (area.seeds.any_link > 0)
        odds: np.ndarray = self.base + heard.sum(axis=1)
        return odds


@lru_cache(maxsize=1)
def _pairs(snapshot: Snapshot) -> np.ndarray:
    """[2, pairs]: each account with each that it follows, retweets, answers or mentions."""
    own, other = np.concatenate(list(ties(snapshot).values())[::2], axis=1)
    return np.array(np.divmod(np.unique(own.astype(np.int64) << 32 | other), 2**32))


def _potentials(ends: np.ndarray) -> np.ndarray:
    """[2, 2]: how much commoner than by chance each pair of labels is at the two ends of a tie."""
    source, target = ends[:, ~np.isnan(ends).any(axis=0)].astype(int)
    joint = np.bincount(2 * source + target, minlength=4).reshape(2, 2) + 1
    found: np.ndarray = joint * joint.sum() / np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return found
