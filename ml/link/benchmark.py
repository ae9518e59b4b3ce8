"""How models of pairs are compared: on one test, with bootstrap intervals and by group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import NotReady
from graph.ingest.batch import ACTIONS
from ml.core.curves import curves
from ml.core.experiment import Benchmark
from ml.core.results import Comparison
from ml.link import features
from ml.link.experiment import PairExperiment
from ml.link.metrics import intervals, measurable_actions, measure
from ml.link.model import PairModel

FOLLOWER_GROUPS = 5


class PairBenchmark(Benchmark):
    def __init__(self, experiment: PairExperiment) -> None:
        self.experiment, self.test, self.setup = experiment, experiment.test, experiment.setup
        if not np.nansum(self.test.labels[:, self.setup.actions]):
            raise NotReady(
                "There is no engagement to test on; choose an earlier --until, or load more."
            )
        labels = pl.DataFrame(self.test.labels, list(ACTIONS), orient="row").fill_nan(None)
        self.rows = (
            self.test.pairs.named(experiment.snapshot)
            .with_columns(*labels.cast(pl.Int8), at=self.test.pairs.at, query=self.test.query)
            .select("query", "user_id", "tweet_id", "at", *ACTIONS)
        )
        self.groups = self._groups()

    def experiments(self) -> Iterator[PairExperiment]:
        yield self.experiment

    def align(self, outside: pl.DataFrame) -> list[np.ndarray]:
        """`outside` has `user_id`, `tweet_id`, `at` and the actions, null where it gives none."""
        joined = self.matched(outside, ["user_id", "tweet_id"])
        return [joined.select(pl.col(ACTIONS).cast(pl.Float64)).to_numpy()]

    def results(self, test_scores: list[np.ndarray]) -> dict[str, Any]:
        (scores,), test, calibrated = test_scores, self.test, self.setup.calibrated
        return {
            "test": measure(test, scores, calibrated),
            "intervals": intervals(test, scores, calibrated, self.setup.seed),
            "groups": {
                name: measure(test[mask], scores[mask], calibrated)
                for name, mask in self.groups.items()
            },
            "curves": {
                action: curves(labels, column)
                for action, _, labels, column in measurable_actions(test, scores)
            },
        }

    def details(self, model: PairModel) -> dict[str, Any]:
        return {"paper_metrics": model.paper_metrics(self.experiment.snapshot, self.test)}

    def summary(self) -> Comparison:
        split = self.experiment.split
        parts = {"train": split.train, "validation": split.selection, "test": self.test}
        rows = {name: len(examples) for name, examples in parts.items()}
        groups = {name: int(mask.sum()) for name, mask in self.groups.items()}
        return {
            "calibrated": self.setup.calibrated,
            "data": split.summary | {"rows": rows, "groups": groups},
            "notes": self.experiment.notes(),
            "lists": self.experiment.lists,
        }

    def _groups(self) -> dict[str, np.ndarray]:
        """Masks of whole queries: fifths by the author's followers, and readers with no history."""
        names = ["author_profile_followers_count", "reader_engagements", "reader_posts"]
        arrays, late = self.experiment.snapshot.arrays, self.setup.late_profiles
        values = features.compute(arrays, self.test.pairs, names, late_profiles=late)
        # A query's first row is its impression or its real engagement.
        _, first, query_of_row = np.unique(self.test.query, return_index=True, return_inverse=True)
        followers, groups = values[first, 0], {}
        if len(known := followers[~np.isnan(followers)]):
            shares = np.arange(FOLLOWER_GROUPS) / FOLLOWER_GROUPS
            edges = np.unique(np.quantile(known, shares, method="lower"))
            for low, high in zip(edges, [*edges[1:], np.inf], strict=True):
                span = f"{low:,.0f} or more" if np.isinf(high) else f"{low:,.0f}–{high - 1:,.0f}"
                groups[f"authors with {span} followers"] = (followers >= low) & (followers < high)
        cold = values[first, 1:].sum(axis=1) == 0
        groups |= {"cold readers": cold, "readers with a history": ~cold}
        return {name: mask[query_of_row] for name, mask in groups.items() if mask.any()}
