"""Tweets, people and engagements over time (Alhosseini 2023, 4.2.1; Gilabert 2020, 4.1)."""

from typing import Any

import polars as pl

from graph.core.clock import iso
from graph.core.schema import ACTION_EDGES, DAY, HOUR, MINUTE
from graph.ingest.batch import ACTIONS
from ml.analyses.summary.frames import IS_ENGAGEMENT, Frames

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
    """Spans the hits and engagements, so that one old quoted tweet does not flatten it."""
    times = pl.concat([frames.tweets.filter("hit")["created_at"], frames.acts["at"]])
    if not times.count():
        times = frames.tweets["created_at"]
    first, last = times.min(), times.max()
    name, starts = "hour", range(0, 0, HOUR)
    if isinstance(first, int) and isinstance(last, int):
        name, starts = steps(first, last)
    place = (pl.col("at") - starts.start) // starts.step
    return {"step": name, "at": list(map(iso, starts)), **_series(frames, place, len(starts))}


def steps(first: int, last: int) -> tuple[str, range]:
    """The finest step for which few enough intervals cover both times, and when they start."""
    for name, step, most in STEPS:
        starts = range(first - (first - _MONDAY) % step, last + 1, step)
        if len(starts) <= most:
            return name, starts
    weeks = -(-len(starts) // MAX_POINTS)
    return f"{weeks} weeks", starts[::weeks]


def by_hour(frames: Frames) -> dict[str, list[int]]:
    return {"hour": list(range(24)), **_series(frames, pl.col("at") % DAY // HOUR, 24)}


def first_day(frames: Frames) -> dict[str, list[int]]:
    """Engagements by the whole hours since their tweet was posted."""
    posted = pl.lit(frames.tweets["created_at"]).gather("tweet")
    hours = (pl.col("at") - posted) // HOUR
    actions = {name: _KINDS[name] for name in ACTIONS}
    return {
        "hour": list(range(24)),
        **_counted(frames.acts.filter(IS_ENGAGEMENT), hours, 24, actions),
    }


def _series(frames: Frames, place: pl.Expr, size: int) -> dict[str, list[int]]:
    tweets = frames.tweets.select("hit", "context", "author", at="created_at")
    of_tweets = {
        "hits": pl.col("hit").sum(),
        "context": pl.col("context").sum(),
        "authors": pl.col("author").filter("hit").drop_nulls().n_unique(),
    }
    of_acts = {
        "readers": pl.col("user").n_unique(),
        "tweets_read": pl.col("tweet").n_unique(),
        **_KINDS,
        "shown_engaged": pl.col("engaged").sum(),
    }
    return _counted(tweets, place, size, of_tweets) | _counted(frames.acts, place, size, of_acts)


def _counted(
    rows: pl.DataFrame, place: pl.Expr, size: int, figures: dict[str, pl.Expr]
) -> dict[str, list[int]]:
    """Each figure for the places 0 to `size` - 1. Rows of any other place are left out."""
    found = rows.group_by(place=place).agg(**figures)
    places = pl.select(place=pl.int_range(size))
    filled = places.join(found, on="place", how="left", maintain_order="left").fill_null(0)
    return filled.drop("place").to_dict(as_series=False)
