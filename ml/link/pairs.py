"""The rows that the pair engine scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.snapshot.arrays import Arrays, Content
from graph.snapshot.files import Snapshot

# Pairs as compiled routines take them: `Pairs.content`, then `user`, `tweet`, `nodes` and `at`.
type PairColumns = tuple[Content, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Drafts(NamedTuple):
    """Tweets that have not been posted: as arrays, and as rows with `text`, `tokens` and `lang`."""

    content: Content
    table: pl.DataFrame


class Features(NamedTuple):
    """Computed features: each name's column, and float32 [pairs, columns]."""

    columns: dict[str, int]
    values: np.ndarray

    def select(self, names: Sequence[str]) -> np.ndarray:
        return self.values.take([self.columns[name] for name in names], axis=1)


@dataclass(frozen=True)
class Pairs:
    """Rows of (reader, tweet, time): int32, int32 and int64 epoch milliseconds.

    With `drafts`, `tweet` indexes those. `ids` [rows, 2] has both ids as they were asked for,
    where some may be unknown to the snapshot.
    """

    user: np.ndarray
    tweet: np.ndarray
    at: np.ndarray
    drafts: Drafts | None = None
    ids: np.ndarray | None = None
    features: Features | None = None

    def __len__(self) -> int:
        return len(self.user)

    def __getitem__(self, rows: np.ndarray | slice) -> Pairs:
        ids = None if self.ids is None else self.ids[rows]
        features = self.features and self.features._replace(values=self.features.values[rows])
        return Pairs(self.user[rows], self.tweet[rows], self.at[rows], self.drafts, ids, features)

    @staticmethod
    def joined(parts: Sequence[Pairs]) -> Pairs:
        """The rows of all `parts`, which are of stored tweets and carry the same features."""
        columns = zip(*((part.user, part.tweet, part.at) for part in parts), strict=True)
        user, tweet, at = map(np.concatenate, columns)
        values = [part.features.values for part in parts if part.features]
        features = parts[0].features and parts[0].features._replace(values=np.concatenate(values))
        return Pairs(user, tweet, at, features=features)

    def with_features(self, names: Sequence[str], values: np.ndarray) -> Pairs:
        """The same rows, carrying `values` [pairs, names] so that no model computes them again."""
        return replace(self, features=Features({n: k for k, n in enumerate(names)}, values))

    def content(self, arrays: Arrays) -> Content:
        """The tweets' arrays, which `tweet` indexes."""
        return arrays.content if self.drafts is None else self.drafts.content

    def nodes(self, arrays: Arrays) -> np.ndarray:
        """The tweets' numbers in the graph; for a draft, the blank row."""
        if self.drafts is None:
            return self.tweet
        return np.full_like(self.tweet, len(arrays.content.author) - 1)

    def columns(self, arrays: Arrays, rows: np.ndarray) -> PairColumns:
        part = Pairs(self.user[rows], self.tweet[rows], self.at[rows], self.drafts)
        return self.content(arrays), part.user, part.tweet, part.nodes(arrays), part.at

    def table(self, snapshot: Snapshot) -> pl.DataFrame:
        """The tweets' table, which `tweet` indexes. An unknown tweet is just past its end."""
        return snapshot.tables.nodes["Tweet"] if self.drafts is None else self.drafts.table

    def named(self, snapshot: Snapshot) -> pl.DataFrame:
        """`user_id` and `tweet_id` of each row."""
        if self.ids is not None:
            return pl.DataFrame(
                self.ids.T.tolist(), {"user_id": pl.String, "tweet_id": pl.String}, orient="col"
            )
        users, tweets = pick(snapshot.user_ids, self.user), pick(snapshot.tweet_ids, self.tweet)
        return pl.DataFrame({"user_id": users, "tweet_id": tweets})


def pick(column: pl.Series, rows: np.ndarray) -> pl.Series:
    """A node column's values at `rows`, with null for the blank row."""
    return column.gather(rows, null_on_oob=True)
