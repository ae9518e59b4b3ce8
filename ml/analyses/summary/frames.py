"""A slice as the three frames that every statistic is read from. Unknown is null."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.batch import ACTIONS, USER_COUNTS
from graph.ingest.fields import HISTORY, MISSING
from graph.snapshot.arrays import SHOWN
from graph.snapshot.content import authors
from graph.snapshot.files import Snapshot
from graph.snapshot.part import Part
from graph.snapshot.slice import WHOLE, Cut
from graph.snapshot.tables import Tables

TOP = 100
IS_ENGAGEMENT = pl.col("kind") < len(ACTIONS)
KNOWN_TIME = pl.when(pl.col("at") != UNDATED).then("at")


@dataclass
class Frames:
    """`tweets` and `users` are the rows of `tables`; `events` are engagements and impressions.

    An impression is `engaged` if its reader engaged with its tweet, and null if that is withheld.
    """

    snapshot: Snapshot
    tables: Tables
    tweets: pl.DataFrame
    events: pl.DataFrame

    @classmethod
    def of(cls, snapshot: Snapshot, cut: Cut = WHOLE) -> Self:
        tables = snapshot.tables if cut.is_whole else Part(snapshot, cut).tables()
        pair = pl.col("src").cast(pl.Int64) * 2**32 + pl.col("dst")
        *engagements, shown = (
            tables.edges[name].with_columns(kind=pl.lit(kind, pl.Int8))
            for kind, name in enumerate(ACTION_EDGES.values())
        )
        engaged = pl.concat(engagements)
        pairs = (engaged if shown.height else engaged.clear()).select(pair).to_series()
        shown = shown.with_columns(
            engaged=pl.when(pl.col("flag") >= 0).then(pair.is_in(pairs.implode()))
        )
        events = pl.concat([engaged, shown], how="diagonal", rechunk=True).select(
            "kind", "engaged", user="src", tweet="dst", at=KNOWN_TIME
        )

        stored, hit = tables.nodes["Tweet"], pl.col("collected").fill_null(False)
        author = pl.lit(pl.Series(authors(tables)[:-1]))
        tweets = stored.with_columns(
            hit=hit,
            context=~hit & pl.col("type").is_not_null(),
            author=pl.when(author < tables.nodes["User"].height).then(author),
            engagements=tally(engaged["dst"], stored.height),
            impressions=tally(events.filter(kind=SHOWN)["tweet"], stored.height),
        )
        return cls(snapshot, tables, tweets, events)

    def edges(self, name: str) -> pl.DataFrame:
        return self.tables.edges[name]

    @cached_property
    def users(self) -> pl.DataFrame:
        """With each count as last observed, follows in the graph, and sums over their tweets."""
        stored = self.tables.nodes["User"]
        posts, follows = self.tweets.drop_nulls("author"), self.edges("FOLLOWS")
        sums = ("context", "engagements", "impressions")
        return stored.with_columns(
            *_last_counts(stored["history"]),
            followers_in_graph=tally(follows["dst"], stored.height),
            following_in_graph=tally(follows["src"], stored.height),
            events=tally(self.events["user"], stored.height)
            + tally(self.tables.ties["src"], stored.height),
            hits=tally(posts["author"], stored.height, posts["hit"]),
            **{name: tally(posts["author"], stored.height, posts[name]) for name in sums},
        )


def _last_counts(histories: pl.Series) -> Iterator[pl.Series]:
    """Each of USER_COUNTS as it was last observed, from the users' `history` column.

    The snapshot's own arrays would do, but as float32 they round a count of millions.
    """
    width = len(HISTORY["User"]) + 1
    rows = histories.explode().drop_nulls().to_numpy().reshape(-1, width)
    user = np.repeat(np.arange(len(histories)), histories.list.len().fill_null(0) // width)
    for name in USER_COUNTS:
        observed = rows[:, 1 + HISTORY["User"].index(name)]
        last = np.full(len(histories), MISSING)
        last[user[observed != MISSING]] = observed[observed != MISSING]
        yield pl.Series(name, last).replace(MISSING, None)


def tally(rows: pl.Series, size: int, weights: pl.Series | None = None) -> pl.Series:
    """How often each row number below `size` occurs, or the sum of its weights."""
    sums = np.bincount(rows.to_numpy(), None if weights is None else weights.to_numpy(), size)
    return pl.Series(sums.astype(np.int64))
