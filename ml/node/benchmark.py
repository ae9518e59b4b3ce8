"""How node models are compared: over several seeds or folds, and on groups left out of training."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import NotReady, Problem
from graph.snapshot.files import Snapshot
from ml.core.curves import curves
from ml.core.experiment import Benchmark
from ml.core.plan import Plan
from ml.core.results import Comparison
from ml.node.experiment import NodeExperiment, class_sizes, notes, usable_labels
from ml.node.labels import FOLDS, MIN_LABELS, Labelled, require_labels
from ml.node.metrics import THRESHOLD, measure
from ml.node.task import NodeTask

# Of the runs on the given split.
SEEDS = 5
MAX_GROUPS, MIN_GROUP_SIZE = 8, 10
# So that each fold's training keeps MIN_LABELS.
MIN_FOLD_LABELS = 7


class Run(NamedTuple):
    train: Labelled
    test: Labelled
    seed: int


class NodeBenchmark(Benchmark):
    def __init__(self, task: NodeTask, snapshot: Snapshot, plan: Plan, split: str | None) -> None:
        self.task, self.plan = task, plan
        self.snapshot, self.train, test = usable_labels(task, snapshot, plan)
        has_test = min(test.class_sizes()) > 0
        if split == "given" and not has_test:
            classes = " or ".join(map(task.plural, task.classes))
            raise NotReady(f"The labels' test split lacks {classes}; use --split folds.")
        self.split = split or ("given" if has_test else "folds")
        labelled = Labelled(*map(np.concatenate, zip(self.train, test, strict=True)))
        labelled = labelled.where(np.argsort(labelled.users))
        if self.split == "given":
            parts, self.rows = [(self.train, test)] * SEEDS, self._table(test)
        else:
            require_labels(task, labelled, MIN_FOLD_LABELS)
            self.train, fold = labelled, labelled.folds(plan.seed)
            parts = [(labelled.where(fold != k), labelled.where(fold == k)) for k in range(FOLDS)]
            tables = (self._table(test).with_columns(run=k) for k, (_, test) in enumerate(parts))
            self.rows = pl.concat(tables)
        self.main_runs = [Run(*part, (plan.seed + k) % 2**31) for k, part in enumerate(parts)]
        self.group_runs = dict(self._group_runs(labelled))
        self.repeats, self.runs = len(parts), len(parts) + len(self.group_runs)

    def experiments(self) -> Iterator[NodeExperiment]:
        for train, test, seed in [*self.main_runs, *self.group_runs.values()]:
            plan = replace(self.plan, seed=seed)
            yield NodeExperiment(self.task, plan, self.snapshot, train, test)

    def align(self, outside: pl.DataFrame) -> list[np.ndarray]:
        snapshot, outside, tested = self.snapshot, outside.drop_nulls(), self.rows["user_id"]
        scores = np.full(len(snapshot.user_ids) + 1, np.nan)
        scores[snapshot.users(outside["user_id"])] = outside[self.task.score_property]
        if len(missing := tested.filter(np.isnan(scores[snapshot.users(tested)]))):
            raise Problem(
                f"The predictions lack {len(missing):,} of the {len(tested):,} tested accounts, "
                f"such as {missing[0]!r}; `evaluate {self.task.name} --rows FILE` with the same "
                "options lists them."
            )
        return [scores[run.test.users] for run in self.main_runs]

    def results(self, test_scores: list[np.ndarray]) -> dict[str, Any]:
        positive = self.task.classes[0]
        labels, scores = [run.test.labels for run in self.main_runs], test_scores[: self.repeats]
        runs = [measure(*run, positive)["overall"] for run in zip(labels, scores, strict=True)]
        by_metric = {name: [run[name] for run in runs] for name in runs[0]}
        # Outside scores have no run without a group.
        left_out = zip(self.group_runs, test_scores[self.repeats :], strict=False)
        return {
            "test": {"overall": {name: float(np.mean(x)) for name, x in by_metric.items()}},
            "spread": {name: float(np.std(x)) for name, x in by_metric.items()},
            "runs": runs,
            "curves": {positive: curves(np.concatenate(labels), np.concatenate(scores))},
            "run_curves": list(map(curves, labels, scores, strict=True)),
            "left_out": {group: float((x >= THRESHOLD).mean()) for group, x in left_out},
        }

    def summary(self) -> Comparison:
        return {
            "calibrated": True,
            "data": {
                "split": self.split,
                "runs": self.repeats,
                "labels": class_sizes(self.task, self.train),
                "rows": {"test": self.rows.height},
                "groups": {group: len(run.test.users) for group, run in self.group_runs.items()},
            },
            "notes": notes(self.task, self.train),
        }

    def _table(self, test: Labelled) -> pl.DataFrame:
        labels = np.where(test.labels > 0, *self.task.classes)
        return pl.DataFrame({"user_id": self.snapshot.user_ids[test.users], "label": labels})

    def _group_runs(self, labelled: Labelled) -> Iterator[tuple[str, Run]]:
        """For each of the largest groups: train on the others, and test on its first class."""
        positives = labelled.where(labelled.labels > 0)
        sizes = Counter(group for group in positives.groups if group)
        for group, size in sorted(sizes.most_common(MAX_GROUPS)):
            rest = self.train.where(self.train.groups != group)
            if size >= MIN_GROUP_SIZE and min(rest.class_sizes()) >= MIN_LABELS:
                yield group, Run(rest, positives.where(positives.groups == group), self.plan.seed)
