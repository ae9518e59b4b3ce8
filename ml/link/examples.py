"""Labelled rows for fitting and testing."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from ml.link.pairs import Pairs


@dataclass(frozen=True)
class Examples:
    """`labels` is float32 [rows, actions]: 1, 0, or NaN where the row says nothing of an action.

    Rows that share a `query` (ascending) are one real engagement and the tweets sampled against it.
    An impression is a query of its own.
    """

    pairs: Pairs
    labels: np.ndarray
    query: np.ndarray

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, mask: np.ndarray) -> Examples:
        rows = np.flatnonzero(mask)
        return Examples(self.pairs[rows], self.labels[rows], self.query[rows])

    def labelled(self, action: int) -> tuple[np.ndarray | slice, np.ndarray]:
        """The rows that have a label for an action, and their labels."""
        known = ~np.isnan(self.labels[:, action])
        rows = slice(None) if known.all() else known  # A slice spares its users a copy.
        return rows, self.labels[rows, action].copy()

    def query_count(self) -> int:
        return len(np.unique(self.query))

    def base_rates(self) -> np.ndarray:
        """The share of rows with each action, kept off 0 and 1."""
        known = (~np.isnan(self.labels)).sum(axis=0)
        return np.clip(np.nansum(self.labels, axis=0) / np.maximum(known, 1), 1e-6, 1 - 1e-6)

    def sample(self, rows: int, seed: int) -> Examples:
        """Whole queries at random, about `rows` rows of them."""
        if len(self) <= rows:
            return self
        mask = np.random.default_rng(seed).random(self.query[-1] + 1) < rows / len(self)
        return self[mask[self.query]]


class Outcomes(Protocol):
    """The impressions or engagements before some time, from which examples are made."""

    # `user`, `tweet`, `at`, `undated` and the actions of each impression or engagement.
    rows: pl.DataFrame
    # Their times, ascending.
    times: np.ndarray
    # How many of them have each action.
    positives: np.ndarray
    # The outcome or live window, in milliseconds.
    window: int

    def examples(self, start: int, end: int, *, testing: bool = False) -> Examples:
        """The rows with `start <= at < end`."""


def dated_edges(snapshot: Snapshot, action: str, until: int) -> pl.DataFrame:
    """`user`, `tweet`, `at`, `flag` and `undated` before `until`.

    An edge without a time stands at its tweet's creation, and is left out if that is unknown too.
    """
    edges = snapshot.tables.edges[ACTION_EDGES[action]]
    created = pl.Series(snapshot.arrays.content.created_at[edges["dst"].to_numpy()])
    undated = pl.col("at") == UNDATED
    return edges.select(
        "flag",
        user="src",
        tweet="dst",
        undated=undated,
        at=pl.when(undated).then(created).otherwise("at"),
    ).filter(pl.col("at") != UNDATED, pl.col("at") < until)


def engagements(snapshot: Snapshot, until: int) -> pl.DataFrame:
    """`dated_edges` of all four actions, each with its `action`."""
    return pl.concat(
        dated_edges(snapshot, action, until).with_columns(action=pl.lit(action))
        for action in ACTIONS
    )


def in_slice(rows: pl.DataFrame, since: int, within: Cut) -> pl.DataFrame:
    """The rows within a training's window and slice, in an order that no later event changes."""
    rows = within.apply(rows, users=["user"], tweets=["tweet"])
    return rows.filter(pl.col("at") >= since).sort("at", "user", "tweet", "undated")


def between(rows: pl.DataFrame, start: int, end: int, limit: int, seed: int) -> pl.DataFrame:
    """The sorted `rows` with `start <= at < end`, thinned at random to at most `limit`."""
    return thinned(rows.filter(pl.col("at").is_between(start, end, closed="left")), limit, seed)


def thinned(rows: pl.DataFrame, limit: int, seed: int) -> pl.DataFrame:
    """At most `limit` of `rows` at random, in their order."""
    if rows.height <= limit:
        return rows
    return rows[np.sort(np.random.default_rng(seed).choice(rows.height, limit, replace=False))]


def as_examples(rows: pl.DataFrame, query: np.ndarray) -> Examples:
    user, tweet, at = (rows[name].to_numpy(writable=True) for name in ("user", "tweet", "at"))
    labels = rows.select(pl.col(ACTIONS).cast(pl.Float32)).to_numpy(order="c")
    return Examples(Pairs(user, tweet, at), labels, query.astype(np.int64))
