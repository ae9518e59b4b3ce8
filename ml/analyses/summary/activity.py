"""Tweets, people and engagements over time (Alhosseini 2023, 4.2.1; Gilabert 2020, 4.1)."""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.schema import ACTION_EDGES, DAY, HOUR, MINUTE
from graph.core.strays import main_span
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
_ANSWERS = [ACTIONS.index("reply"), ACTIONS.index("quote")]
_MONDAY = 4 * DAY  # 5 January 1970
_KINDS = tuple(ACTION_EDGES)


def timeline(frames: Frames) -> dict[str, Any]:
    """Count tweets, people and engagements in each step of time.

    It spans the collection, so that an old parent tweet does not flatten it into one bar.
    """
    tweets, events = frames.tweets, frames.events
    hits = tweets["created_at"].filter(tweets["hit"])
    # A reply or quote that came only as context is an engagement at its own, older time.
    embedded = tweets["created_at"].filter(tweets["context"] & (tweets["type"] != "post"))
    is_embedded = pl.col("kind").is_in(_ANSWERS) & pl.col("at").is_in(embedded.implode())
    candidates = pl.concat([hits, events.select("at", "kind").remove(is_embedded)["at"]])
    times = next((t for t in (candidates, tweets["created_at"]) if t.count()), None)
    name, starts = "hour", range(0, 0, HOUR)
    if times is not None:
        name, starts = steps(*main_span(times.drop_nulls().to_numpy()))
    series = _series(frames, (pl.col("at") - starts.start) // starts.step, len(starts))
    drawn = sum(sum(series[counted]) for counted in ("hits", *_KINDS))
    left_out = hits.count() + events["at"].count() - drawn
    return {"step": name, "at": list(map(iso, starts)), "left_out": left_out, **series}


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
    events = frames.events.filter(IS_ENGAGEMENT)
    posted = pl.lit(frames.tweets["created_at"]).gather("tweet")
    bins = _Bins(events, (pl.col("at") - posted) // HOUR, 24)
    by_kind = bins.by_kind(events["kind"])
    return {"hour": list(range(24)), **{name: by_kind[name] for name in ACTIONS}}


def _series(frames: Frames, bin: pl.Expr, size: int) -> Columns:
    tweets = frames.tweets.select("hit", "context", "author", at="created_at")
    written, events = tweets.filter("hit").drop_nulls("author"), frames.events
    posts, acts = _Bins(tweets, bin, size), _Bins(events, bin, size)
    return {
        "hits": posts.count(tweets["hit"]),
        "context": posts.count(tweets["context"]),
        "authors": _Bins(written, bin, size).distinct(written["author"]),
        "readers": acts.distinct(events["user"]),
        "tweets_read": acts.distinct(events["tweet"]),
        **acts.by_kind(events["kind"]),
        "shown_engaged": acts.count(events["engaged"].fill_null(False)),
    }


class _Bins:
    """Counts rows in each `bin` from 0 to `size` - 1, many times as fast as grouping them would."""

    def __init__(self, rows: pl.DataFrame, bin: pl.Expr, size: int) -> None:
        # Rows without a time, or beyond either end, go into one more bin, which is dropped.
        place = bin.clip(-1, size).cast(pl.Int32).fill_null(size)
        self.places, self.size = rows.select(place).to_series().to_numpy(writable=True), size
        self.places[self.places < 0] = size

    def count(self, flags: pl.Series) -> list[int]:
        return self._tally(np.compress(flags.to_numpy(), self.places), 1)[:, 0].tolist()

    def by_kind(self, kinds: pl.Series) -> Columns:
        counts = self._tally(self.places * len(_KINDS) + kinds.to_numpy(), len(_KINDS))
        return dict(zip(_KINDS, counts.T.tolist(), strict=True))

    def distinct(self, numbers: pl.Series) -> list[int]:
        """How many different row numbers each bin has."""
        width = int(numbers.to_numpy().max(initial=0)) + 1
        # The narrower the type, the quicker the sort.
        kind = np.promote_types(np.min_scalar_type((self.size + 1) * width), np.uint32)
        keys = self.places.astype(kind) * kind.type(width) + numbers.to_numpy().astype(kind)
        keys.sort()
        is_new = np.append(True, keys[1:] != keys[:-1])
        starts = keys.searchsorted(np.arange(self.size + 1, dtype=kind) * width)
        return [int(np.count_nonzero(is_new[low:high])) for low, high in pairwise(starts)]

    def _tally(self, cells: np.ndarray, columns: int) -> np.ndarray:
        return np.bincount(cells, minlength=(self.size + 1) * columns).reshape(-1, columns)[:-1]
