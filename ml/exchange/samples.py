"""For each engine, a sample of a graph's rows as a model sees them."""

from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from graph.snapshot.arrays import POSTED
from graph.snapshot.files import Snapshot
from ml.forecast import inputs as post_inputs
from ml.forecast.examples import posts_from
from ml.forecast.model import ForecastModel
from ml.link.model import PairModel
from ml.link.pairs import Pairs

MAX_ROWS = 5000


class Sample(NamedTuple):
    # What the rows are, such as "accounts".
    noun: str
    # The number of rows that the model gave a score.
    scored: int
    # Each input's values for those rows, NaN where unknown.
    inputs: dict[str, np.ndarray]


@singledispatch
def sample(predictor: Any, snapshot: Snapshot) -> Sample:
    """Scores the rows too, so a model that could not be served fails here."""
    raise NotImplementedError


@sample.register
def _(model: PairModel, snapshot: Snapshot) -> Sample:
    events, names = snapshot.arrays.events, model.feature_names()
    rows = _spread(np.flatnonzero(events.kind != POSTED))
    pairs = Pairs(events.user[rows], events.tweet[rows], events.at[rows])
    columns = model.features(snapshot, pairs, names).T if names else []
    return Sample(
        "dated engagements",
        len(model.predict(snapshot, pairs)),
        dict(zip(names, columns, strict=True)),
    )


@sample.register
def _(model: ForecastModel, snapshot: Snapshot) -> Sample:
    """Posts at a tenth of the horizon, or when they were posted if that is all that it reads."""
    setup, tweets = model.setup, _spread(posts_from(snapshot, None))
    if not len(tweets):
        return Sample("dated posts", 0, {})
    at = snapshot.arrays.content.created_at[tweets] + setup.has_cascades * setup.horizon // 10
    posts = post_inputs.stored_posts(snapshot, tweets, at)
    rows = post_inputs.compute(snapshot, posts, setup.horizon, setup.late_profiles)
    columns = dict(zip(setup.typical, setup.matrix(rows).T, strict=True))
    return Sample("posts", len(model.forecast(rows)), columns)


def _spread(rows: np.ndarray) -> np.ndarray:
    """At most MAX_ROWS of `rows`, at even steps."""
    return rows[:: len(rows) // MAX_ROWS + 1]
