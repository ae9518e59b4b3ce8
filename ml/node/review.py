"""Rank the accounts whose label would teach the bot model most."""

import numpy as np
from scipy.stats import rankdata

from graph.snapshot.files import Snapshot
from ml.node import behaviour, inputs
from ml.node.model import Setup

QUEUE = 500
CANDIDATES = 3000


def review_queue(snapshot: Snapshot, setup: Setup, scores: np.ndarray) -> np.ndarray:
    """Unlabelled users in the order to review them, from `scores` for all users.

    A label teaches more where the model is unsure, where it also informs many neighbours, and where
    no account like it is in the queue already.
    """
    is_unlabelled = snapshot.tables.nodes["User"]["label"].is_null().to_numpy()
    uncertainty = np.nan_to_num(4 * scores * (1 - scores)) * is_unlabelled
    size = min(CANDIDATES, np.count_nonzero(uncertainty))
    users = np.argsort(-uncertainty, kind="stable")[:size]
    if not len(users):
        return users
    ties = behaviour.column(snapshot, "graph_ties")[users] if setup.relations else 0
    value = uncertainty[users] * (1 + np.log1p(ties) / 10)
    values = inputs.compute(snapshot, users, setup.inputs, setup.epoch)
    places = rankdata(np.nan_to_num(values, nan=-np.inf), axis=0) / len(users)
    scale, novelty, queue = places.var(axis=0).sum() + 1e-9, np.ones(len(users)), []
    for _ in range(min(QUEUE, len(users))):
        queue.append(best := int(np.argmax(value * novelty)))
        distance = ((places - places[best]) ** 2).sum(axis=1)
        novelty = np.minimum(novelty, 1.01 - np.exp(-distance / scale))
        value[best] = -1
    return users[queue]
