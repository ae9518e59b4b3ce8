"""Tweets, people and engagements over time (Alhosseini 2023, 4.2.1; Gilabert 2020, 4.1)."""

from typing import Any

import polars as pl

from graph.core.clock import iso
from graph.core.schema import ACTION_EDGES, DAY, HOUR, MINUTE
from graph.ingest.batch import ACTIONS
from ml.analyses.summary.frames import IS_ENGAGEMENT, Frames
from ml.analyses.summary.results import Columns

MAX_POINTS = 1000
WEEK = 7 * DAY
# Each step with the most points that it is used for. By the minute, more would be noise.
STEPS = (
    ("minute", MINUTE, 360),
    ("hour", HOUR, MAX_POINTS),
    ("day", DAY, MAX_POINTS),
    ("week", WEEK, MAX_POINTS),
)
_MONDAY = 4 * DAY  # 5 January 1970
_KINDS = {name: (pl.col("kind") == kind).sum() for kind, name in enumerate(ACTION_EDGES)}


def timeline(frames: Frames) -> dict[str, Any]:
    """Count tweets, people and engagements in each step of time.

    It spans the hits and engagements only, so that one old quoted tweet does not flatten it.
    """
    times = pl.concat([frames.tweets.filter("hit")["created_at"], frames.events["at"]])
    if not times.count():
        times = frames.tweets["created_at"]
    first, last = times.min(), times.max()
    name, starts = "hour", range(0, 0, HOUR)
    if isinstance(first, int) and isinstance(last, int):
        name, starts = steps(first, last)
    bin = (pl.col("at") - starts.start) // starts.step
    return {"step": name, "at": list(map(iso, starts)), **_series(frames, bin, len(starts))}


def steps(first: int, last: int) -> tuple[str, range]:
    """Choose the finest step that covers both times in few enough bins: its name and starts."""
    for name, step, most in STEPS:
        starts = range(first - (first - _MONDAY) % step, last + 1, step)
        if len(starts) <= most:
            return name, starts
    weeks = -(-len(starts) // MAX_POINTS)
    return f"{weeks} weeks", starts[::weeks]


def by_hour(frames: Frames) -> Columns:
    """Count tweets, people and engagements by the UTC hour of the day."""
    return {"hour": list(range(24)), **_series(frames, pl.col("at") % DAY // HOUR, 24)}


def first_day(frames: Frames) -> Columns:
    """Engagements by the whole hours since their tweet was posted."""
    posted = pl.lit(frames.tweets["created_at"]).gather("tweet")
    hours = (pl.col("at") - posted) // HOUR
    actions = {name: _KINDS[name] for name in ACTIONS}
    counts = _binned(frames.events.filter(IS_ENGAGEMENT), hours, 24, actions)
    return {"hour": list(range(24)), **counts}


def _series(frames: Frames, bin: pl.Expr, size: int) -> Columns:
    tweets = frames.tweets.select("hit", "context", "author", at="created_at")
    of_tweets = {
        "hits": pl.col("hit").sum(),
        "context": pl.col("context").sum(),
        "authors": pl.col("author").filter("hit").drop_nulls().n_unique(),
    }
    of_events = {
        "readers": pl.col("user").n_unique(),
        "tweets_read": pl.col("tweet").n_unique(),
        **_KINDS,
        "shown_engaged": pl.col("engaged").sum(),
    }
    return _binned(tweets, bin, size, of_tweets) | _binned(frames.events, bin, size, of_events)


def _binned(rows: pl.DataFrame, bin: pl.Expr, size: int, aggregates: dict[str, pl.Expr]) -> Columns:
    """Each aggregate over the rows of each `bin` from 0 to `size` - 1. Other rows are left out."""
    counts = rows.group_by(bin=bin).agg(**aggregates)
    bins = pl.select(bin=pl.int_range(size))
    filled = bins.join(counts, on="bin", how="left", maintain_order="left").fill_null(0)
    return filled.drop("bin").to_dict(as_series=False)
