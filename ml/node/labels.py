"""Which labelled accounts a fit may learn from, and which it is tested on."""

import hashlib
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan

FOLDS = 5
MIN_LABELS = FOLDS
MAX_LABELS = 100_000


class Labelled(NamedTuple):
    """Accounts by their number in the snapshot, ascending, with 1 for a bot and their groups."""

    users: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def where(self, kept: np.ndarray) -> Labelled:
        return Labelled(*(column[kept] for column in self))

    def counts(self) -> dict[str, int]:
        bots = int(self.labels.sum())
        return {"bot": bots, "human": len(self.labels) - bots}

    def require(self, least: int = MIN_LABELS) -> None:
        counts = self.counts()
        if min(counts.values()) < least:
            raise NotReady(
                f"This needs {least} accounts labelled bot and {least} labelled human, outside the "
                f"test split, but found {counts['bot']} and {counts['human']}; load a labels table "
                "or see `flockgraph review`, or, without labels, use `flockgraph analyze "
                "coordination` and `flockgraph analyze anomalies`."
            )

    def folds(self, seed: int) -> np.ndarray:
        """A fold for each account, with the bots spread evenly."""
        order = np.lexsort((np.random.default_rng(seed).random(len(self.users)), self.labels))
        return np.argsort(order) % FOLDS


def labelled(snapshot: Snapshot, plan: Plan) -> tuple[Labelled, Labelled]:
    """The accounts to learn from, which are all but the test split's, and those of that split."""
    rows = snapshot.tables.nodes["User"].select("label", "split", "group").with_row_index("user")
    rows = rows.filter(pl.col("label").is_in(["bot", "human"]))
    users = rows["user"].to_numpy().astype(np.int64)
    every = Labelled(users, (rows["label"] == "bot").to_numpy() * 1.0, rows["group"].to_numpy())
    tested = rows["split"].eq_missing("test").to_numpy()
    wanted = ~tested
    if plan.readers is not None:
        wanted &= np.isin(users, plan.readers)
    if plan.since is not None:
        wanted &= _last_seen(snapshot)[users] >= plan.since
    if wanted.sum() > MAX_LABELS:
        wanted[np.random.default_rng(plan.seed).permutation(wanted.nonzero()[0])[MAX_LABELS:]] = 0
    return every.where(wanted), every.where(tested)


def digests(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """How a stored model names its accounts, so that it holds no id."""
    return [hashlib.sha256(id.encode()).hexdigest()[:16] for id in snapshot.user_ids[users]]


def _last_seen(snapshot: Snapshot) -> np.ndarray:
    """When each user was last made, observed or active."""
    events, follows = snapshot.arrays.events, snapshot.arrays.follows
    observed = snapshot.tables.nodes["User"]["observed_at"].fill_null(UNDATED).to_numpy()
    last = np.maximum(snapshot.arrays.user_created_at, np.append(observed, UNDATED))
    np.maximum.at(last, events.user, events.at)
    np.maximum.at(last, follows.src, follows.at)
    return last
