"""Which labelled accounts a fit may learn from, and which it is tested on."""

import hashlib
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan
from ml.node.task import NodeTask

FOLDS = 5
MIN_LABELS = FOLDS
MAX_LABELS = 100_000


class Labelled(NamedTuple):
    """Each array is [accounts]."""

    # Their numbers in the snapshot, ascending.
    users: np.ndarray
    # 1.0 for the task's first class, and 0.0 for the other.
    labels: np.ndarray
    # The name of the source that each came from, or None.
    groups: np.ndarray

    def where(self, rows: np.ndarray) -> Labelled:
        return Labelled(*(column[rows] for column in self))

    def class_sizes(self) -> tuple[int, int]:
        positives = int(self.labels.sum())
        return positives, len(self.labels) - positives

    def folds(self, seed: int) -> np.ndarray:
        """A fold for each account, stratified by label."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self.users)), self.labels))
        return np.argsort(order) % FOLDS


def split_labels(task: NodeTask, snapshot: Snapshot, plan: Plan) -> tuple[Labelled, Labelled]:
    """The accounts to learn from, which are all but the test split's, and those of that split."""
    rows = task.labels(snapshot).cast(pl.String).with_row_index("user")
    rows = rows.filter(pl.col("label").is_in(task.classes))
    users = rows["user"].to_numpy().astype(np.int64)
    labels = (rows["label"] == task.classes[0]).to_numpy() * 1.0
    labelled = Labelled(users, labels, rows["group"].to_numpy())
    test = rows["split"].eq_missing("test").to_numpy()
    train = ~test
    train &= plan.has_users(users)
    if plan.since is not None:
        train &= _last_seen(snapshot)[users] >= plan.since
    if train.sum() > MAX_LABELS:
        train[np.random.default_rng(plan.seed).permutation(train.nonzero()[0])[MAX_LABELS:]] = 0
    return labelled.where(train), labelled.where(test)


def require_labels(task: NodeTask, labelled: Labelled, least: int = MIN_LABELS) -> None:
    """Refuse to go on with fewer than `least` accounts of either class."""
    (positive, negative), sizes = task.classes, labelled.class_sizes()
    if min(sizes) < least:
        raise NotReady(
            f"This needs {least} accounts labelled {positive} and {least} labelled {negative}, "
            f"outside the test split, but found {sizes[0]} and {sizes[1]}; {task.how_to_label}."
        )


def digests(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """The hashes by which a stored model names its accounts, so that it holds no id."""
    return [hashlib.sha256(id.encode()).hexdigest()[:16] for id in snapshot.user_ids[users]]


def _last_seen(snapshot: Snapshot) -> np.ndarray:
    """When each user was last made, observed or active, in epoch milliseconds."""
    events, follows = snapshot.arrays.events, snapshot.arrays.follows
    observed = snapshot.tables.nodes["User"]["observed_at"].fill_null(UNDATED).to_numpy()
    last = np.maximum(snapshot.arrays.user_created_at, np.append(observed, UNDATED))
    np.maximum.at(last, events.user, events.at)
    np.maximum.at(last, follows.src, follows.at)
    return last
