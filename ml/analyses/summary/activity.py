"""Tweets, people and engagements over time (Alhosseini 2023, 4.2.1; Gilabert 2020, 4.1)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.schema import ACTION_EDGES, DAY, HOUR, MINUTE, UNDATED
from graph.core.strays import main_span
from ml.analyses.summary.frames import ENGAGEMENT_EDGES, Frames, tally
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
# For each time, the number of its bin. One in none has the number of bins.
type Binning = Callable[[pl.Series], np.ndarray]


def over_time(frames: Frames) -> tuple[dict[str, Any], Columns]:
    """Count tweets, people and engagements in each step of time, and by the UTC hour of the day.

    The steps span the collection, so that an old parent tweet does not flatten it into one bar.
    """
    posts = frames.tweets.select("hit", "context", "author", "type", at="created_at")
    posts, events = posts.drop_nulls("at"), {}
    for kind, edge in ACTION_EDGES.items():
        events[kind] = frames.edges(edge).select("at", "src", "dst").remove(at=UNDATED)
    times = _collected_at(posts, events)
    name, starts = steps(*main_span(times)) if len(times) else ("hour", range(0, 0, HOUR))

    def in_steps(at: pl.Series) -> np.ndarray:
        numbers = (at.to_numpy() - starts.start) // starts.step
        return np.where(numbers < 0, len(starts), np.minimum(numbers, len(starts)))

    engaged = frames.engaged.filter(frames.engaged != UNDATED)
    series = _series(posts, events, engaged, in_steps, len(starts))
    hourly = _series(posts, events, engaged, lambda at: (at // HOUR % 24).to_numpy(), 24)
    left_out = sum(sum(hourly[counted]) - sum(series[counted]) for counted in ("hits", *events))
    timeline = {"step": name, "at": list(map(iso, starts)), "left_out": left_out, **series}
    return timeline, {"hour": list(range(24)), **hourly}


def steps(first: int, last: int) -> tuple[str, range]:
    """Choose the finest step that covers both times in few enough bins: its name and starts."""
    for name, step, most in STEPS:
        starts = range(first - (first - _MONDAY) % step, last + 1, step)
        if len(starts) <= most:
            return name, starts
    weeks = -(-len(starts) // MAX_POINTS)
    return f"{weeks} weeks", starts[::weeks]


def first_day(frames: Frames) -> Columns:
    """Engagements by the whole hours since their tweet was posted."""
    age = pl.col("at") - pl.lit(frames.tweets["created_at"]).gather("dst")
    counts = {"hour": list(range(24))}
    for action, name in ENGAGEMENT_EDGES.items():
        ages = frames.edges(name).select(age).to_series()
        counts[action] = tally(ages.filter(ages.is_between(0, DAY, "left")) // HOUR, 24).to_list()
    return counts


def _collected_at(posts: pl.DataFrame, events: dict[str, pl.DataFrame]) -> np.ndarray:
    """The times of the hits and events, or without any, of the other posts."""
    # A reply or quote that came only as context is an engagement at its own, older time.
    embedded = pl.col("at").is_in(posts.filter("context", pl.col("type") != "post")["at"].implode())
    own = events | {kind: events[kind].remove(embedded) for kind in ("reply", "quote")}
    times = pl.concat(rows["at"] for rows in (posts.filter("hit"), *own.values()))
    return (times if len(times) else posts["at"]).to_numpy()


def _series(
    posts: pl.DataFrame,
    events: dict[str, pl.DataFrame],
    engaged: pl.Series,
    bins: Binning,
    size: int,
) -> Columns:
    def count(numbers: np.ndarray) -> list[int]:
        return np.bincount(numbers, minlength=size)[:size].tolist()

    def distinct(nodes: pl.Series, numbers: np.ndarray) -> list[int]:
        """How many different nodes each bin has."""
        rows = nodes.to_numpy()
        width = int(rows.max(initial=0)) + 1
        # NumPy sorts 32 bits twice as fast as 64.
        kind = np.promote_types(np.min_scalar_type((size + 1) * width), np.uint32)
        keys = numbers.astype(kind) * width + rows.astype(kind)
        keys.sort()
        keys = np.append(keys[:1], keys[1:][keys[1:] != keys[:-1]])
        return np.diff(keys.searchsorted(np.arange(size + 1, dtype=kind) * width)).tolist()

    hits = posts.select("at", "author").filter(posts["hit"])
    written, by_kind = hits.drop_nulls(), {kind: bins(rows["at"]) for kind, rows in events.items()}
    every, of_events = pl.concat(events.values()), np.concatenate([*by_kind.values()])
    return {
        "hits": count(bins(hits["at"])),
        "context": count(bins(posts["at"].filter(posts["context"]))),
        "authors": distinct(written["author"], bins(written["at"])),
        "readers": distinct(every["src"], of_events),
        "tweets_read": distinct(every["dst"], of_events),
        **{kind: count(numbers) for kind, numbers in by_kind.items()},
        "shown_engaged": count(bins(engaged)),
    }
