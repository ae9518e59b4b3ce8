"""One post's way to its horizon: what it got, and from a time on the fan of its forecast."""

from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.query.browse.cards import row_of
from ml.forecast.counts import engagements, present
from ml.forecast.forecaster import Forecaster, asking, records

STEPS = 96


def course(forecaster: Forecaster, tweet_id: str, at: int | None) -> dict[str, Any]:
    """The fields of a `Course`. Past its horizon, a post is by default shown in hindsight."""
    snapshot, setup = forecaster.snapshot, forecaster.model.setup
    tweet, end = row_of(snapshot, "Tweet", tweet_id), present(snapshot)
    if (created := int(snapshot.arrays.content.created_at[tweet])) == UNDATED:
        raise NotReady("The graph does not say when this was posted, so there is no forecast.")
    closes = created + setup.horizon
    if at is None and end >= closes:
        at = created + (setup.horizon // 24 if setup.has_cascades else 0)
    rows = forecaster.forecast(asking(pl.Series([tweet_id]), at), explain=True)
    start = min(max(rows["at"][0], created), closes)
    times = np.union1d(np.linspace(created, closes, STEPS + 1).astype(np.int64), [start])
    held = engagements(snapshot.arrays, np.full(len(times), tweet), times)

    counted, fan = {}, {}
    for action, target in setup.targets.items():
        if not target.from_counts:
            counted[action] = _where(times <= end, held[:, ACTIONS.index(action)])
        gained = target.share(times - created) - target.share(start - created)
        so_far = rows[f"{action}_so_far"][0]
        for column in (action, f"{action}_low", f"{action}_high"):
            to_come = (rows[column][0] or 0) - so_far
            fan[column] = _where(times >= start, so_far + to_come * gained / (gained[-1] or 1))
    return {
        "forecasts": records(rows),
        "is_past": end >= closes,
        "times": [iso(time) for time in times.tolist()],
        "counted": counted,
        "fan": fan,
    }


def _where(mask: np.ndarray, values: np.ndarray) -> list[float | None]:
    return [round(v, 2) if kept else None for kept, v in zip(mask, values.tolist(), strict=True)]
