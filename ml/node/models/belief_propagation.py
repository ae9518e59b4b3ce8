"""Loopy belief propagation over the ties alone, seeded by the training labels."""

import json

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array
from scipy.special import expit

from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.core.candidate import Files, ModelSettings
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood
from ml.node.ties import ties

DAMPING = 0.5
# Seconds for one step along one tie.
STEP_SECONDS = 1e-7


class Model(NodeModel):
    class Settings(ModelSettings):
        steps: int = Field(15, ge=1, le=1000)

    tuning_cost, scoring_cost = 0.1, 8
    keeps_base_rate, is_local = True, False
    tie = "it spreads the labels of this graph"
    expected_inputs = ("edges",)

    def extra_seconds(self, folds: Folds) -> float:
        count = _pairs(folds.neighbourhood.subgraph.snapshot).shape[1]
        return float(STEP_SECONDS * count * self.settings.steps * folds.count)

    def fit(self, folds: Folds) -> np.ndarray:
        neighbourhood = folds.neighbourhood
        pairs = _pairs(neighbourhood.subgraph.snapshot)

        def out_of_fold(fold: int) -> np.ndarray:
            known = folds.labels_of(folds.fold != fold)
            seeds = neighbourhood[np.flatnonzero(folds.fold == fold)]
            return self._beliefs(seeds, known, _potentials(known[pairs]))

        self.potentials = _potentials(neighbourhood.subgraph.labels[pairs])
        return folds.joined(folds.map(out_of_fold))

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        return self._beliefs(neighbourhood, neighbourhood.subgraph.labels, self.potentials)

    def dump_fits(self) -> Files:
        return {"potentials.json": json.dumps(self.potentials.tolist()).encode()}

    def restore_fits(self, files: Files) -> None:
        self.potentials = np.array(json.loads(files["potentials.json"]))

    def _beliefs(
        self, neighbourhood: Neighbourhood, labels: np.ndarray, potentials: np.ndarray
    ) -> np.ndarray:
        """The base rate and the neighbours' messages, without a seed's own label."""
        seeds, subgraph, size = neighbourhood.seeds, neighbourhood.subgraph, len(labels)
        senders = _pairs(subgraph.snapshot)
        # Row 0 has the messages along the ties, and row 1 those against them, as log-odds.
        receivers, messages = senders[::-1], np.zeros(senders.shape)
        seeded, table = labels[senders], np.array([potentials, potentials.T])[..., None]
        for _ in range(self.settings.steps):
            beliefs = self.base[1] + np.bincount(receivers.ravel(), messages.ravel(), size)
            chance = np.where(np.isnan(seeded), expit(beliefs[senders] - messages[::-1]), seeded)
            if_negative, if_positive = (
                chance * table[:, 1, k] + (1 - chance) * table[:, 0, k] for k in (0, 1)
            )
            messages += DAMPING * (np.log(if_positive / if_negative) - messages)
        sent = csr_array((messages.ravel(), (receivers.ravel(), senders.ravel())), (size, size))
        received = sent[:, subgraph.numbers[: seeds.target_count]][neighbourhood.numbers]
        return self.base[1] + (received * (seeds.all_links > 0)).sum(axis=1)


@once_a_snapshot
def _pairs(snapshot: Snapshot, /) -> np.ndarray:
    """[2, pairs]: each account with each that it follows, retweets, answers or mentions."""
    source, target = np.concatenate(list(ties(snapshot).values())[::2], axis=1)
    return np.array(np.divmod(np.unique(source.astype(np.int64) << 32 | target), 2**32))


def _potentials(ends: np.ndarray) -> np.ndarray:
    """[2, 2]: how much commoner than by chance each pair of labels is at the two ends of a tie."""
    source, target = ends[:, ~np.isnan(ends).any(axis=0)].astype(int)
    joint = np.bincount(2 * source + target, minlength=4).reshape(2, 2) + 1
    return joint * joint.sum() / np.outer(joint.sum(axis=1), joint.sum(axis=0))
