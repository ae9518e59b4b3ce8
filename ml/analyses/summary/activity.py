"""Tweets, people and engagements over time (Alhosseini 2023, 4.2.1; Gilabert 2020, 4.1)."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.schema import ACTION_EDGES, DAY, HOUR, MINUTE, UNDATED
from graph.core.strays import main_span
from graph.ingest.batch import ACTIONS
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
_ANSWERS = ACTIONS.index("reply"), ACTIONS.index("quote")
_MONDAY = 4 * DAY  # 5 January 1970
_KINDS = tuple(ACTION_EDGES)
# For each bin, its runs of rows in a table that is sorted by time.
type Bins = list[list[slice]]


def over_time(frames: Frames) -> tuple[dict[str, Any], Columns]:
    """Count tweets, people and engagements in each step of time, and by the UTC hour of the day.

    The steps span the collection, so that an old parent tweet does not flatten it into one bar.
    """
    posts = frames.tweets.select("hit", "context", "author", "type", at="created_at")
    posts, events = posts.drop_nulls("at").sort("at"), frames.events()
    times = _collected_at(posts, events)
    name, starts = steps(*main_span(times)) if len(times) else ("hour", range(0, 0, HOUR))
    bounds = starts.start + starts.step * np.arange(len(starts) + 1)

    def in_steps(at: np.ndarray) -> Bins:
        return [[slice(*run)] for run in pairwise(at.searchsorted(bounds).tolist())]

    series, hourly = (_series(posts, events, frames.engaged, by) for by in (in_steps, _in_hours))
    drawn = sum(sum(series[counted]) for counted in ("hits", *_KINDS))
    left_out = int(posts["hit"].sum()) + events.height - drawn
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


def _collected_at(posts: pl.DataFrame, events: pl.DataFrame) -> np.ndarray:
    """The times of the hits and events, or without any, of the other posts."""
    # A reply or quote that came only as context is an engagement at its own, older time.
    embedded = posts.filter("context", pl.col("type") != "post")["at"]
    answers = events["kind"].is_between(*_ANSWERS).arg_true()
    skipped = answers.filter(events["at"].gather(answers).is_in(embedded.implode()))
    times = np.delete(np.append(events["at"], posts["at"].filter(posts["hit"])), skipped)
    return times if len(times) else posts["at"].to_numpy()


def _in_hours(at: np.ndarray) -> Bins:
    """The bins of ascending times by the hour of the day."""
    hours, bins = at // HOUR, [list[slice]() for _ in range(24)]
    starts = np.flatnonzero(np.append(True, hours[1:] != hours[:-1])[: len(at)])
    runs = pairwise([*starts.tolist(), len(at)])
    for hour, run in zip((hours[starts] % 24).tolist(), runs, strict=True):
        bins[hour].append(slice(*run))
    return bins


def _series(
    posts: pl.DataFrame, events: pl.DataFrame, engaged: np.ndarray, by: Callable[[np.ndarray], Bins]
) -> Columns:
    def count(at: np.ndarray) -> list[int]:
        return [sum(run.stop - run.start for run in runs) for runs in by(at)]

    hits = posts.select("at", "author").filter(posts["hit"])
    written, bins = hits.drop_nulls(), by(events["at"].to_numpy())
    by_kind = [np.bincount(own, minlength=len(_KINDS)) for own in _binned(events["kind"], bins)]
    return {
        "hits": count(hits["at"].to_numpy()),
        "context": count(posts["at"].filter(posts["context"]).to_numpy()),
        "authors": _distinct(written["author"], by(written["at"].to_numpy())),
        "readers": _distinct(events["src"], bins),
        "tweets_read": _distinct(events["dst"], bins),
        **{name: [int(counts[kind]) for counts in by_kind] for kind, name in enumerate(_KINDS)},
        "shown_engaged": count(engaged[engaged != UNDATED]),
    }


def _binned(column: pl.Series, bins: Bins) -> Iterator[np.ndarray]:
    values = column.to_numpy()
    for runs in bins:
        yield np.concatenate([values[:0], *(values[run] for run in runs)], dtype=np.intp)


def _distinct(numbers: pl.Series, bins: Bins) -> list[int]:
    """How many different row numbers each bin has, several times as fast as sorting tells it."""
    last_place, counts = np.empty(numbers.to_numpy().max(initial=0) + 1, np.int32), []
    for own in _binned(numbers, bins):
        # Of a number's places, just one is left standing.
        last_place[own] = places = np.arange(len(own), dtype=np.int32)
        counts.append(int(np.count_nonzero(last_place[own] == places)))
    return counts
