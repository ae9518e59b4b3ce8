"""Examples without impressions: each engagement against tweets that were live at the time.

A tweet is live if it was posted or engaged with in the window before `at`. The engaged tweet must
be live too, or the model would learn that quiet tweets are the ones that get picked.
"""

import numpy as np
import polars as pl

from graph.core.schema import DAY, UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import POSTED, SHOWN
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from ml.core.compiling import allocating
from ml.link.examples import Examples, as_examples, between, engagements, in_slice

NEGATIVES = 9
TEST_NEGATIVES = 49
MAX_ENGAGEMENTS = 110_000
MAX_TEST_ENGAGEMENTS = 4_000
WINDOWS = (DAY // 24, DAY, 7 * DAY, 30 * DAY, 365 * DAY)


class SampledNegatives:
    """Each reader's first engagement with a tweet before `until`, with all that they did to it."""

    def __init__(
        self,
        snapshot: Snapshot,
        since: int,
        until: int,
        within: Cut,
        seed: int,
        window: int | None,
    ) -> None:
        events = snapshot.arrays.events
        known = (events.at < until) & (events.kind != SHOWN)
        if within.tweets is not None:  # Or a model would learn to tell the slice from the rest.
            known &= np.isin(events.tweet, within.tweets)
        self.activity = pl.DataFrame({"at": events.at[known], "tweet": events.tweet[known]})
        self.posts = self.activity.filter(events.kind[known] == POSTED)
        self.tweets, self.seed = len(snapshot.tweet_ids), seed

        # Dated and undated engagements are told apart, and each speaks only of its own actions.
        did = {action: (pl.col("action") == action).any() for action in ACTIONS}
        self.engaged = (
            engagements(snapshot, until)
            .group_by("user", "tweet", "undated")
            .agg(pl.col("at").min(), **did)
            .with_columns(pl.when(pl.col(a).any().over("undated")).then(a) for a in ACTIONS)
        )
        rows = in_slice(self.engaged, since, within).join_asof(
            self.activity.with_columns(before="at"),
            on="at",
            by="tweet",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        quiet = pl.when("undated").then(0).otherwise(pl.col("at") - pl.col("before"))
        rows = rows.with_columns(quiet=quiet).drop_nulls("quiet")
        self.window = self._choose_window(rows) if window is None else window
        self.rows = rows.filter(pl.col("quiet") <= self.window)
        self.times = self.rows["at"].to_numpy()
        self.positives = np.array([self.rows[action].sum() for action in ACTIONS])

    def examples(self, start: int, end: int, *, testing: bool = False) -> Examples:
        limit = MAX_TEST_ENGAGEMENTS if testing else MAX_ENGAGEMENTS
        each = TEST_NEGATIVES if testing else NEGATIVES
        real = between(self.rows, start, end, limit, self.seed).with_row_index("query")
        parts = [real]
        for (undated,), rows in real.group_by("undated", maintain_order=True):
            # An undated engagement stands at its tweet's creation, and each negative at its own.
            row, tweet, seen = self._draw(self.posts if undated else self.activity, rows, each)
            no = (pl.when(pl.col(a).is_not_null()).then(False).alias(a) for a in ACTIONS)
            negatives = rows[row].with_columns(*no, tweet=tweet)
            negatives = negatives.with_columns(at=seen) if undated else negatives
            parts.append(self._not_engaged(negatives))
        examples = pl.concat(parts).sort("query", maintain_order=True)
        examples = examples.filter(pl.len().over("query") > 1)
        return as_examples(examples, examples["query"].to_numpy())

    def _not_engaged(self, negatives: pl.DataFrame) -> pl.DataFrame:
        """Leave out tweets that the reader had engaged with by then, or may have."""
        since = pl.when("undated").then(UNDATED).otherwise("at")
        first = self.engaged.group_by("user", "tweet").agg(engaged_at=since.min())
        negatives = negatives.join(first, on=["user", "tweet"], how="left", maintain_order="left")
        later = (pl.col("engaged_at") > pl.col("at")) & ~pl.col("undated")
        return negatives.filter(pl.col("engaged_at").is_null() | later).drop("engaged_at")

    def _draw(
        self, activity: pl.DataFrame, rows: pl.DataFrame, each: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = (c.to_numpy(writable=True) for c in (*activity["at", "tweet"], rows["at"]))
        chance = np.random.default_rng(self.seed).random((rows.height, each))
        return _draw_live_tweets(*columns, self.tweets, self.window, chance)

    def _choose_window(self, rows: pl.DataFrame) -> int:
        """The shortest window in which nearly every engaged tweet is live, with enough others."""
        if rows.is_empty():
            return DAY
        times, quiet = self.activity["at"].to_numpy(), rows["quiet"].to_numpy()
        moments = np.quantile(rows["at"].to_numpy(), np.linspace(0.1, 0.9, 9)).astype(np.int64)
        for window in WINDOWS:
            spans = np.searchsorted(times, np.stack([moments - window, moments], axis=1))
            live = np.median([self.activity["tweet"][low:high].n_unique() for low, high in spans])
            if np.mean(quiet <= window) >= 0.98 and live > TEST_NEGATIVES:
                return window
        return WINDOWS[-1]


@allocating
def _draw_live_tweets(
    times: np.ndarray,
    tweets: np.ndarray,
    moments: np.ndarray,
    size: int,
    window: int,
    chance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw distinct live tweets for each of the ascending `moments`, a row of `chance` each.

    Returns the moment's row, the tweet and its latest time of activity.
    """
    live, place = np.empty(size, np.int32), np.full(size, -1, np.int32)
    last = np.empty(size, np.int64)
    rows, drawn = np.empty(chance.size, np.int64), np.empty(chance.size, np.int32)
    seen = np.empty(chance.size, np.int64)
    count = entered = left = draws = 0
    for row, at in enumerate(moments):
        while entered < len(times) and times[entered] < at:
            tweet = tweets[entered]
            if place[tweet] < 0:
                live[count], place[tweet] = tweet, count
                count += 1
            last[tweet] = entered
            entered += 1
        while left < entered and times[left] < at - window:
            tweet = tweets[left]
            if last[tweet] == left:
                count -= 1
                live[place[tweet]], place[live[count]] = live[count], place[tweet]
                place[tweet] = -1
            left += 1
        for k in range(min(count, chance.shape[1])):
            pick = k + int(chance[row, k] * (count - k))
            live[k], live[pick] = live[pick], live[k]
            place[live[k]], place[live[pick]] = k, pick
            rows[draws], drawn[draws], seen[draws] = row, live[k], times[last[live[k]]]
            draws += 1
    return rows[:draws], drawn[:draws], seen[:draws]
