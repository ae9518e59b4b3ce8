"""How forecasting models are compared: on one test, with bootstrap intervals and by age."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import NotReady
from graph.ingest.batch import ACTIONS
from ml.core.experiment import Benchmark
from ml.core.results import Comparison
from ml.core.wording import span_words
from ml.forecast.examples import BAND_EDGES
from ml.forecast.experiment import ForecastExperiment
from ml.forecast.metrics import bootstrap, measure
from ml.forecast.results import COLUMNS


class ForecastBenchmark(Benchmark):
    def __init__(self, experiment: ForecastExperiment) -> None:
        self.experiment, self.test, setup = experiment, experiment.test, experiment.setup
        if not len(self.test):
            raise NotReady(
                "No post to test on has a known count; choose an earlier --until, or load more."
            )
        labels = pl.DataFrame(self.test.labels, list(ACTIONS), orient="row").fill_nan(None)
        self.rows = pl.DataFrame(
            {"tweet_id": experiment.snapshot.tweet_ids[self.test.tweet], "at": self.test.at}
        ).hstack(labels.cast(pl.Int64))
        ages = pairwise(map(span_words, BAND_EDGES * setup.horizon))
        names = ["when posted", *(f"{low} to {high}" for low, high in ages)]
        bands = setup.bands(self.test.inputs)
        self.groups = {names[band]: bands == band for band in np.unique(bands)}

    def experiments(self) -> Iterator[ForecastExperiment]:
        yield self.experiment

    def align(self, outside: pl.DataFrame) -> list[np.ndarray]:
        """`outside` has `tweet_id`, `at` and COLUMNS. An absent bound is the forecast."""
        counts = (pl.coalesce(column, column.partition("_")[0]) for column in COLUMNS)
        joined = self.matched(outside.with_columns(counts), ["tweet_id"])
        return [joined.select(COLUMNS).to_numpy().reshape(-1, len(ACTIONS), 3)]

    def results(self, test_scores: list[np.ndarray]) -> dict[str, Any]:
        (scores,), test = test_scores, self.test
        return {
            "test": measure(test, scores),
            "intervals": bootstrap(test, scores, self.experiment.plan.seed),
            "groups": {
                n: measure(test.where(mask), scores[mask]) for n, mask in self.groups.items()
            },
            "curves": {},
        }

    def summary(self) -> Comparison:
        card = self.experiment.card()
        groups = {name: int(mask.sum()) for name, mask in self.groups.items()}
        return {"data": card["data"] | {"groups": groups}, "notes": card["notes"]}
