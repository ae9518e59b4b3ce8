"""Which labelled accounts or posts a fit may learn from, and which it is tested on."""

import hashlib
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan
from ml.node.edges import ids
from ml.node.task import NodeTask

FOLDS = 5
MAX_LABELS = 100_000


class Labelled(NamedTuple):
    """Each array is [examples]."""

    # Their numbers in the snapshot, ascending.
    numbers: np.ndarray
    # The number of each one's class.
    labels: np.ndarray
    # The name of the source that each came from, or None.
    groups: np.ndarray

    def where(self, rows: np.ndarray) -> Labelled:
        return Labelled(*(column[rows] for column in self))

    def class_sizes(self, task: NodeTask) -> dict[str, int]:
        """In alphabetical order."""
        sizes = np.bincount(self.labels, minlength=len(task.classes)).tolist()
        return dict(sorted(zip(task.classes, sizes, strict=True)))

    def folds(self, seed: int) -> np.ndarray:
        """A fold for each example, stratified by label."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self.numbers)), self.labels))
        return np.argsort(order) % FOLDS


def split_labels(task: NodeTask, snapshot: Snapshot, plan: Plan) -> tuple[Labelled, Labelled]:
    """The examples to learn from, which are all but the test split's, and those of that split."""
    rows = task.labels(snapshot).cast(pl.String).with_row_index("number")
    rows = rows.filter(pl.col("label").is_in(task.classes))
    numbers = rows["number"].to_numpy().astype(np.int64)
    labels = rows["label"].cast(pl.Enum(task.classes)).to_physical().to_numpy().astype(np.int64)
    labelled = Labelled(numbers, labels, rows["group"].to_numpy())
    test = rows["split"].eq_missing("test").to_numpy()
    train = ~test
    content, is_user = snapshot.arrays.content, task.entity == "user"
    train &= plan.has_users(numbers) if is_user else plan.has_tweets(numbers, content.author)
    if plan.since is not None:
        train &= (_last_seen(snapshot) if is_user else content.created_at)[numbers] >= plan.since
    if train.sum() > MAX_LABELS:
        train[np.random.default_rng(plan.seed).permutation(train.nonzero()[0])[MAX_LABELS:]] = 0
    return labelled.where(train), labelled.where(test)


def digests(snapshot: Snapshot, entity: str, numbers: np.ndarray) -> list[str]:
    """The hashes by which a stored model names its examples, so that it holds no id."""
    return [hashlib.sha256(id.encode()).hexdigest()[:16] for id in ids(snapshot, entity)[numbers]]


def _last_seen(snapshot: Snapshot) -> np.ndarray:
    """When each user was last made, observed or active, in epoch milliseconds."""
    events, follows = snapshot.arrays.events, snapshot.arrays.follows
    observed = snapshot.tables.nodes["User"]["observed_at"].fill_null(UNDATED).to_numpy()
    last = np.maximum(snapshot.arrays.user_created_at, np.append(observed, UNDATED))
    np.maximum.at(last, events.user, events.at)
    np.maximum.at(last, follows.src, follows.at)
    return last
