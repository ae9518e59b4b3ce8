"""What is particular to each engine: its files, and a graph's rows as a model sees them."""

from copy import copy
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from graph.snapshot.arrays import POSTED
from graph.snapshot.files import Snapshot
from ml.core.candidate import Files
from ml.forecast import inputs as post_inputs
from ml.forecast.examples import posts_from
from ml.forecast.model import ForecastModel
from ml.link.model import PairModel
from ml.link.pairs import Pairs
from ml.node import inputs as node_inputs
from ml.node import profiles
from ml.node.classifier import Classifier, fitted_labels, is_known

MAX_ROWS = 5000


class Sample(NamedTuple):
    # What the rows are, such as "accounts".
    noun: str
    # The number of rows that the model gave a score.
    scored: int
    # Each input's values for those rows, NaN where unknown.
    inputs: dict[str, np.ndarray]


def portable_files(predictor: Any, snapshot: Snapshot) -> Files:
    """A classifier goes without its labels, which name accounts, and without its held-out errors.

    Those would not hold in another graph. Undated profiles are aged to the time of `snapshot`.
    """
    if isinstance(predictor, Classifier):
        model = copy(predictor.model)
        model.setup = replace(model.setup, epoch=profiles.newest_time(snapshot))
        predictor = replace(predictor, model=model, labels={}, held_out=None)
    return predictor.dump()


@singledispatch
def sample(predictor: Any, snapshot: Snapshot) -> Sample:
    """Scores the rows too, so a model that could not be served fails here."""
    raise NotImplementedError


@sample.register
def _(classifier: Classifier, snapshot: Snapshot) -> Sample:
    """The examples that it was fitted on if the graph has them, and otherwise any."""
    setup, labels = classifier.model.setup, fitted_labels(classifier, snapshot)
    nodes = np.flatnonzero(~np.isnan(labels) | np.isnan(labels).all())
    nodes = _spread(nodes[is_known(snapshot, nodes, setup.entity, setup.expected, setup.epoch)])
    values = node_inputs.compute(snapshot, nodes, setup.inputs, setup.epoch, setup.entity)
    columns = dict(zip(setup.inputs, values.T, strict=True))
    if setup.relations and "edges" in classifier.model.expected_inputs:
        columns["neighbours' labels"] = labels[nodes]
    return Sample(classifier.task.plural, len(classifier.probabilities(snapshot, nodes)), columns)


@sample.register
def _(model: PairModel, snapshot: Snapshot) -> Sample:
    events, names = snapshot.arrays.events, model.feature_names()
    rows = _spread(np.flatnonzero(events.kind != POSTED))
    pairs = Pairs(events.user[rows], events.tweet[rows], events.at[rows])
    columns: Any = model.features(snapshot, pairs, names).T if names else []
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
