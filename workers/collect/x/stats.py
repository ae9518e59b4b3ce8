"""How a graph's ids spread over X's servers: section 3.4 of the thesis."""

from typing import Any, NotRequired, TypedDict

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.errors import NotReady, Problem
from workers.collect.x import snowflake
from workers.collect.x.shares import PERCENT

# The shortest of these that gives at most ROWS intervals is the default.
_MINUTES = (10, 60, 360, 1440, 7 * 1440, 30 * 1440, 365 * 1440)
ROWS = 48
MAX_ROWS = 20_000


class Share(TypedDict):
    """The posts of a datacenter, a server, a sequence or a triplet, by which fields it has."""

    datacenter: NotRequired[int]
    worker: NotRequired[int]
    sequence: NotRequired[int]
    tweets: int
    percent_of_tweets: float
    cumulative_percent: NotRequired[float]


class Step(TypedDict):
    start: str
    tweets: int
    datacenters: list[Share]
    servers: list[Share]


class IdStatistics(TypedDict):
    """`milliseconds` counts the posts in each millisecond of a second, from 0 to 999."""

    tweets: int
    since: str
    until: str
    triplets: list[Share]
    sequences: list[Share]
    servers: list[Share]
    datacenters: list[Share]
    over_time: list[Step]
    milliseconds: list[int]
    sampled_milliseconds: list[int] | None


def stats(ids: np.ndarray, interval: int | None = None) -> IdStatistics:
    """Count ascending ids by triplet, server and datacenter: in all, and per `interval` ms."""
    if not len(ids):
        raise NotReady("No post here has a Snowflake id; load posts from X, or widen the period.")
    times = snowflake.time_of(ids)
    span = int(times[-1] - times[0])
    interval = interval or 60_000 * next(m for m in _MINUTES if span < m * 60_000 * ROWS)
    posts = pl.DataFrame(
        snowflake.unpack(snowflake.triplet_of(ids)) | {"start": times // interval * interval}
    )
    if posts["start"].n_unique() > MAX_ROWS:
        raise Problem(f"That makes over {MAX_ROWS:,} intervals; choose a longer --interval.")
    histogram = np.bincount(times % 1000, minlength=1000)
    sampled = snowflake.sampled_milliseconds(histogram)
    running = 100 * pl.col("tweets").cum_sum() / posts.height
    by_triplet = _shares(posts, "datacenter", "worker", "sequence")
    return {
        "tweets": posts.height,
        "since": iso(int(times[0])),
        "until": iso(int(times[-1])),
        "triplets": sorted(by_triplet, key=lambda share: -share["tweets"]),
        "sequences": _shares(posts, "sequence", cumulative_percent=running),
        "servers": _shares(posts, "datacenter", "worker"),
        "datacenters": _shares(posts, "datacenter"),
        "over_time": [
            {
                "start": iso(start),
                "tweets": group.height,
                "datacenters": _shares(group, "datacenter"),
                "servers": _shares(group, "datacenter", "worker"),
            }
            for (start,), group in posts.partition_by("start", as_dict=True).items()
        ],
        "milliseconds": histogram.tolist(),
        "sampled_milliseconds": [sampled[0], sampled[-1]] if sampled else None,
    }


def _shares(posts: pl.DataFrame, *by: str, **more: pl.Expr) -> list[Any]:
    """A `Share` for each value of the columns `by`, in their order, with `more` fields."""
    percent = (100 * pl.col("tweets").cast(pl.Int64) / posts.height).alias(PERCENT)
    return posts.group_by(by).len("tweets").sort(by).with_columns(percent, **more).to_dicts()
