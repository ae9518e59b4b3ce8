"""A slice as the frames that every statistic is read from. Unknown is null."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.batch import ACTIONS, USER_COUNTS
from graph.ingest.fields import HISTORY, MISSING
from graph.snapshot.content import authors
from graph.snapshot.files import Snapshot
from graph.snapshot.part import Part
from graph.snapshot.slice import WHOLE, Cut
from graph.snapshot.tables import Tables

TOP = 100
KNOWN_TIME = pl.when(pl.col("at") != UNDATED).then("at")
ENGAGEMENT_EDGES = {action: ACTION_EDGES[action] for action in ACTIONS}
# Nodes' columns that no statistic reads, and that would take long to cut.
_UNUSED = r"^(handle|description|location|url|account_status|split|group|feature_.*|text|tokens)$"


@dataclass
class Frames:
    """`tweets` and `users` are the rows of `tables`, which hold the slice as a graph of its own.

    `engaged` has the times of the impressions whose reader engaged with their tweet.
    """

    tables: Tables
    present: int
    tweets: pl.DataFrame
    engaged: pl.Series

    @classmethod
    def of(cls, snapshot: Snapshot, cut: Cut = WHOLE) -> Self:
        """Only the whole graph can be read from a segmented snapshot."""
        tables = snapshot.all_tables() if cut.is_whole else Part(snapshot, cut).tables(_UNUSED)
        with ThreadPoolExecutor(1) as pool:
            engaged = pool.submit(_engaged, tables.edges)
            return cls(tables, snapshot.present(), _tweets(tables), engaged.result())

    def edges(self, name: str) -> pl.DataFrame:
        return self.tables.edges[name]

    @cached_property
    def users(self) -> pl.DataFrame:
        """With each count as last observed, follows in the graph, and sums over their tweets."""
        stored = self.tables.nodes["User"]
        posts, follows = self.tweets.drop_nulls("author"), self.edges("FOLLOWS")
        acts = (self.tables.ties, *map(self.edges, ACTION_EDGES.values()))
        sums = ("context", "engagements", "impressions")
        return stored.with_columns(
            *_last_counts(stored["history"]),
            followers_in_graph=tally(follows["dst"], stored.height),
            following_in_graph=tally(follows["src"], stored.height),
            has_events=tally(pl.concat(rows["src"] for rows in acts), stored.height) > 0,
            hits=tally(posts["author"], stored.height, posts["hit"]),
            **{name: tally(posts["author"], stored.height, posts[name]) for name in sums},
        )


def _tweets(tables: Tables) -> pl.DataFrame:
    """With `hit`, `context`, `author`, and the `engagements` and `impressions` that each got."""
    stored, edges = tables.nodes["Tweet"], tables.edges
    hit, author = pl.col("collected").fill_null(False), pl.Series(authors(tables)[:-1])
    engagements = pl.concat(edges[name]["dst"] for name in ENGAGEMENT_EDGES.values())
    return stored.with_columns(
        hit=hit,
        context=~hit & pl.col("type").is_not_null(),
        author=author.replace(tables.nodes["User"].height, None),
        engagements=tally(engagements, stored.height),
        impressions=tally(edges["SHOWN"]["dst"], stored.height),
    )


def _engaged(edges: dict[str, pl.DataFrame]) -> pl.Series:
    pair, shown = pl.col("src").cast(pl.Int64) * 2**32 + pl.col("dst"), edges["SHOWN"]
    engagements = pl.concat(edges[name] for name in ENGAGEMENT_EDGES.values())
    pairs = (engagements if shown.height else shown).select(pair).to_series()
    is_engaged = (pl.col("flag") >= 0) & pair.is_in(pairs.implode())
    return shown.filter(is_engaged)["at"]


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
