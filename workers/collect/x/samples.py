"""Fair samples of triplets: the stream's counts, and the graph's posts that were not guessed."""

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
ENOUGH = 30_000
FEWEST = 100


def graph_ids(db: Database, since: int = 0, until: int | None = None) -> np.ndarray:
    """The Snowflake ids of the graph's posts and retweets, in order."""
    hours = ids.post_ids(db, snowflake.EPOCH, snowflake.LAST_SEQUENTIAL, since, until or now())
    return np.unique(np.concatenate([np.empty(0, np.int64), *map(np.array, hours)]))


class Samples:
    """Counts of `triplets` at `times`, in order of time."""

    def __init__(self, times: np.ndarray, triplets: np.ndarray, counts: np.ndarray) -> None:
        order = np.argsort(times, kind="stable")
        self.times, self.triplets, self.counts = times[order], triplets[order], counts[order]

    @classmethod
    def of(cls, db: Database) -> Self:
        # Guesses find only the triplets that they try. Where there were any, the window's own
        # counts from before them stand in for the graph's.
        found, kept = graph_ids(db), windows.samples(db)
        times, fair = snowflake.time_of(found), np.ones(len(found), bool)
        for window in kept:
            fair[slice(*np.searchsorted(times, [window["start"], window["end"]]))] = False
        rows = [
            (window["start"], *row)
            for window in kept
            for row in zip(window["triplets"], window["counts"], strict=True)
        ]
        own = [times[fair], snowflake.triplet_of(found[fair]), np.ones(fair.sum(), np.int64)]
        return cls(*np.c_[own, np.array(rows, np.int64).reshape(-1, 3).T])

    def within(self, start: int, end: int) -> Counter[int]:
        rows = slice(*np.searchsorted(self.times, [start, end]))
        triplets, places = np.unique(self.triplets[rows], return_inverse=True)
        counts = np.bincount(places, self.counts[rows]).astype(int)
        return Counter(dict(zip(triplets.tolist(), counts.tolist(), strict=True)))

    def shares(self, start: int = 0, end: int = 2**62) -> Shares:
        """The shares in [start, end), or in as much around it as makes a sample."""
        if (total := self.counts.sum()) < FEWEST:
            raise NotReady(
                f"The graph has {total} posts with Snowflake ids, too few to tell X's servers "
                f"from; load at least {FEWEST}, or name a table with --shares."
            )
        reach, own = 0, self.within(start, end)
        while (counts := self.within(start - reach, end + reach)).total() < min(ENOUGH, total):
            reach = 2 * reach or end - start
        return estimate(counts, own if own.total() >= FEWEST else None)
