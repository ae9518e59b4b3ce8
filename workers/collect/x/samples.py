"""Unbiased samples of triplets: the stream's counts, and stored posts that were not guessed."""

from collections import Counter
from typing import Self

import numpy as np

from graph.core.clock import now
from graph.core.db import Database
from graph.core.errors import NotReady
from graph.state.x import ids, windows
from workers.collect.x import snowflake
from workers.collect.x.shares import Shares, estimate

# A window with fewer posts borrows from its neighbours.
ENOUGH_POSTS = 30_000
MIN_POSTS = 100


def graph_ids(db: Database, since: int = 0, until: int | None = None) -> np.ndarray:
    """The Snowflake ids of the graph's posts and retweets made in [since, until), ascending."""
    hours = ids.post_ids(db, snowflake.EPOCH, snowflake.LAST_SEQUENTIAL, since, until or now())
    return np.unique(np.concatenate([np.empty(0, np.int64), *map(np.array, hours)]))


class Samples:
    """Three int64 arrays [rows], by time: `counts` posts had this triplet at this time in ms."""

    def __init__(self, times: np.ndarray, triplets: np.ndarray, counts: np.ndarray) -> None:
        order = np.argsort(times, kind="stable")
        self.times, self.triplets, self.counts = times[order], triplets[order], counts[order]

    @classmethod
    def of(cls, db: Database) -> Self:
        # Guesses find only the triplets that they try. Where there were any, the window's own
        # counts from before them stand in for the graph's.
        post_ids, sampled = graph_ids(db), windows.samples(db)
        times, unbiased = snowflake.time_of(post_ids), np.ones(len(post_ids), bool)
        for window in sampled:
            unbiased[slice(*np.searchsorted(times, [window["start"], window["end"]]))] = False
        rows = [
            (window["start"], *row)
            for window in sampled
            for row in zip(window["triplets"], window["counts"], strict=True)
        ]
        from_graph = [
            times[unbiased],
            snowflake.triplet_of(post_ids[unbiased]),
            np.ones(unbiased.sum(), np.int64),
        ]
        return cls(*np.c_[from_graph, np.array(rows, np.int64).reshape(-1, 3).T])

    def within(self, start: int, end: int) -> Counter[int]:
        """The number of posts of each triplet in [start, end)."""
        rows = slice(*np.searchsorted(self.times, [start, end]))
        triplets, places = np.unique(self.triplets[rows], return_inverse=True)
        counts = np.bincount(places, self.counts[rows]).astype(int)
        return Counter(dict(zip(triplets.tolist(), counts.tolist(), strict=True)))

    def shares(self, start: int = 0, end: int = 2**62) -> Shares:
        """The triplets' shares in [start, end), widened until it holds enough posts."""
        if (total := self.counts.sum()) < MIN_POSTS:
            raise NotReady(
                f"The graph has {total} posts with Snowflake ids, too few to tell X's servers "
                f"from; load at least {MIN_POSTS}, or name a table with --shares."
            )
        margin, inside = 0, self.within(start, end)
        while (counts := self.within(start - margin, end + margin)).total() < min(
            ENOUGH_POSTS, total
        ):
            margin = 2 * margin or end - start
        return estimate(counts, inside if inside.total() >= MIN_POSTS else None)
