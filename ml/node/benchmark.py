"""How node models are compared: over several seeds or folds, and on groups left out of training."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import NotReady, Problem
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate
from ml.core.curves import curves
from ml.core.experiment import Benchmark
from ml.core.plan import Plan
from ml.core.results import Comparison
from ml.node.edges import ids
from ml.node.experiment import NodeExperiment, notes, usable_labels
from ml.node.labels import FOLDS, Labelled
from ml.node.metrics import confusion, likeliest, measure
from ml.node.task import NodeTask

# Of the runs on the given split.
SEEDS = 5
MAX_GROUPS, MIN_GROUP_SIZE = 8, 10
# The classes that have curves.
MAX_CURVES = 12


class Run(NamedTuple):
    train: Labelled
    test: Labelled
    seed: int


class NodeBenchmark(Benchmark):
    def __init__(self, task: NodeTask, snapshot: Snapshot, plan: Plan, split: str | None) -> None:
        self.task, self.plan = task, plan
        self.snapshot, self.train, test = usable_labels(task, snapshot, plan)
        has_test = len(np.unique(test.labels)) > 1
        if split == "given" and not has_test:
            raise NotReady("The labels' test split lacks a second class; use --split folds.")
        self.split = split or ("given" if has_test else "folds")
        labelled = Labelled(*map(np.concatenate, zip(self.train, test, strict=True)))
        labelled = labelled.where(np.argsort(labelled.numbers))
        if self.split == "given":
            parts, self.rows = [(self.train, test)] * SEEDS, self._table(test)
        else:
            self.train, fold = labelled, labelled.folds(plan.seed)
            parts = [(labelled.where(fold != k), labelled.where(fold == k)) for k in range(FOLDS)]
            for train, _ in parts:
                task.require_labels(train.class_sizes(task), "outside each of five folds")
            tables = (self._table(test).with_columns(run=k) for k, (_, test) in enumerate(parts))
            self.rows = pl.concat(tables)
        self.main_runs = [Run(*part, (plan.seed + k) % 2**31) for k, part in enumerate(parts)]
        self.group_runs = dict(self._group_runs(labelled)) if task.positive else {}
        self.repeats, self.runs = len(parts), len(parts) + len(self.group_runs)

    def experiments(self) -> Iterator[NodeExperiment]:
        for train, test, seed in [*self.main_runs, *self.group_runs.values()]:
            plan = replace(self.plan, seed=seed)
            yield NodeExperiment(self.task, plan, self.snapshot, train, test)

    def align(self, outside: pl.DataFrame) -> list[np.ndarray]:
        task, (key,) = self.task, self.task.key_columns
        keys, outside = ids(self.snapshot, task.entity), outside.drop_nulls(task.score_columns)
        given = outside.select(task.score_columns).to_numpy()
        scores = np.full((len(keys) + 1, len(task.classes)), np.nan)
        scores[locate(keys, outside[key])] = (
            np.hstack([1 - given, given]) if task.positive else given
        )
        tested = self.rows[key]
        if len(missing := tested.filter(np.isnan(scores[locate(keys, tested), 0]))):
            raise Problem(
                f"The predictions lack {len(missing):,} of the {len(tested):,} tested "
                f"{task.plural}, such as {missing[0]!r}; `evaluate {task.name} --rows FILE` with "
                "the same options lists them."
            )
        return [scores[run.test.numbers] for run in self.main_runs]

    def results(self, test_scores: list[np.ndarray]) -> dict[str, Any]:
        classes, positive = self.task.classes, self.task.positive
        labels, scores = [run.test.labels for run in self.main_runs], test_scores[: self.repeats]
        # A fold of very few labels may hold a single class, and then has no figures.
        measured = (measure(*run, positive) for run in zip(labels, scores, strict=True))
        runs = [metrics["overall"] for metrics in measured if metrics]
        by_metric = {name: [run[name] for run in runs] for name in runs[0]}
        truth, pooled = np.concatenate(labels), np.concatenate(scores)
        drawn = [1] if positive else np.unique(truth)[:MAX_CURVES]
        once = slice(self.rows.height)  # On the given split, every run tests the same rows.
        results = {
            "test": {"overall": {name: float(np.mean(x)) for name, x in by_metric.items()}},
            "spread": {name: float(np.std(x)) for name, x in by_metric.items()},
            "runs": runs,
            "confusion": confusion(classes, truth[once], pooled[once]),
            "curves": {classes[k]: curves((truth == k) * 1.0, pooled[:, k]) for k in drawn},
        }
        if positive:
            # Outside scores have no run without a group.
            left_out = zip(self.group_runs, test_scores[self.repeats :], strict=False)
            results["left_out"] = {group: float(likeliest(x).mean()) for group, x in left_out}
            results["run_curves"] = [
                curves(y, x[:, 1]) for y, x in zip(labels, scores, strict=True)
            ]
        return results

    def summary(self) -> Comparison:
        return {
            "calibrated": True,
            "data": {
                "split": self.split,
                "runs": self.repeats,
                "entity": self.task.entity,
                "labels": self.train.class_sizes(self.task),
                "rows": {"test": self.rows.height},
                "groups": {group: len(run.test.numbers) for group, run in self.group_runs.items()},
            },
            "notes": notes(self.task, self.train),
        }

    def _table(self, test: Labelled) -> pl.DataFrame:
        keys = ids(self.snapshot, self.task.entity)[test.numbers].alias(self.task.key_columns[0])
        return pl.DataFrame([keys, pl.Series("label", self.task.classes)[test.labels]])

    def _group_runs(self, labelled: Labelled) -> Iterator[tuple[str, Run]]:
        """For each of the largest groups: train on the others, and test on its positives."""
        positives = labelled.where(labelled.labels > 0)
        sizes = Counter(group for group in positives.groups if group)
        for group, size in sorted(sizes.most_common(MAX_GROUPS)):
            rest = self.train.where(self.train.groups != group)
            if size >= MIN_GROUP_SIZE and min(rest.class_sizes(self.task).values()) >= FOLDS:
                yield group, Run(rest, positives.where(positives.groups == group), self.plan.seed)
