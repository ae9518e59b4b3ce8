"""Bring a model's forecasts in line with what is known of the posts' own counts.

Public counts are no input of a model, since most collections count a post once, as its label.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.forecast.counts import engagements, public_counts
from ml.forecast.examples import Question
from ml.forecast.intervals import with_whole_ends
from ml.forecast.model import Forecasts


class Corrected(NamedTuple):
    counts: Forecasts
    # [posts, ACTIONS]: what each post is known to have, no later than at its horizon.
    so_far: np.ndarray
    # [posts]: whether a count without a time was taken as the one at the horizon.
    is_final: np.ndarray


def corrected(
    snapshot: Snapshot, question: Question, posts: pl.DataFrame, forecasts: Forecasts
) -> Corrected:
    """`posts` has `tweet`, `created_at`, `at`, and `is_present` where no `at` was asked for.

    An undated count may be from any time, so only a forecast for the present sees it.
    """
    tweet, created, at = (posts[name].to_numpy() for name in ("tweet", "created_at", "at"))
    horizon, counts, is_final = question.horizon, forecasts.copy(), np.zeros(len(at), bool)
    so_far = engagements(snapshot.arrays, tweet, np.minimum(at, created + horizon))
    public, is_dated = public_counts(snapshot, tweet), pl.col("counted_at") > UNDATED
    visible = (
        public.hstack(posts["created_at", "at", "is_present"][public["place"]])
        .filter(pl.col("counted_at") <= pl.col("at"), is_dated | pl.col("is_present"))
        .with_columns(age=pl.when(is_dated).then(pl.col("counted_at") - pl.col("created_at")))
        .sort("counted_at")
    )
    for action, target in question.targets.items():
        column = ACTIONS.index(action)
        usable = visible.filter((pl.col("age") <= horizon) | target.from_counts, action=action)
        newest = usable.unique("place", keep="last")
        is_final[newest.filter(~is_dated)["place"].to_numpy()] = True
        place, count, age = newest.fill_null(horizon)["place", "count", "age"].to_numpy().T
        share = target.share(age) / target.share(horizon)
        reached = (count / share.clip(1)).round()
        so_far[place, column] = np.maximum(so_far[place, column], reached)
        if target.from_counts:
            counts[place, column] = reached[:, None] + _to_come(counts[place, column], count, share)
        else:
            counts[at >= created + horizon, column] = 0
    return Corrected(np.maximum(counts, so_far[..., None]), so_far, is_final)


def _to_come(prior: np.ndarray, count: np.ndarray, share: np.ndarray) -> np.ndarray:
    """[posts, 3]: what remains for posts that had `count` when they usually have `share` of all.

    It is the mean of a gamma-Poisson posterior. On a log scale, its interval starts as wide as that
    of `prior` [posts, 3] and narrows to half that.
    """
    expected, left = prior[:, :1] + 0.1, 1 - share.clip(0, 1)[:, None]
    mean = left * expected * (1 + count[:, None]) / (1 + expected * (1 - left))
    spread = ((1 + prior) / (1 + prior[:, :1])) ** ((1 + left) / 2)
    return with_whole_ends(*np.where(left > 0, (1 + mean) * spread - 1, 0).clip(0).T)
