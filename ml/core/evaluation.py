"""Compare models, and scores from outside, on the same test rows."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from graph.snapshot.files import Snapshot
from ml.core.candidate import Report
from ml.core.curves import leading_inputs
from ml.core.plan import Plan
from ml.core.results import Comparison
from ml.core.selection import Trials, candidates
from ml.core.task import Task

# The rows for whichever model a training would keep in each run, and for the outside scores.
DEFAULT, OUTSIDE = "default", "outside"


def evaluate(
    task: Task,
    snapshot: Snapshot,
    plan: Plan,
    names: Sequence[str] = (),
    split: str | None = None,
    outside: pl.DataFrame | None = None,
    report: Report = lambda step: None,
) -> tuple[Comparison, pl.DataFrame]:
    """Compare the models `names`, or else all that fit the budget. Also returns the test rows.

    `outside` has an outside model's scores, in the task's `key_columns` and `score_columns`.
    """
    started = time.monotonic()
    remaining = candidates(task, names, plan.settings)
    report("Preparing examples")
    benchmark = task.benchmark(snapshot, plan, split)
    outside_scores = {} if outside is None else {OUTSIDE: benchmark.align(outside)}
    deadline = None if names else plan.deadline(started, benchmark.runs)

    runs: list[dict[str, np.ndarray]] = []
    skipped: dict[str, str] = {}
    chosen, details = [], {}
    for number, experiment in enumerate(benchmark.experiments(), 1):
        prefix = f"Run {number} of {benchmark.runs}: " if benchmark.runs > 1 else ""
        trials = Trials(task, experiment, plan.settings, _prefixed(report, prefix))
        trials.tune(remaining, deadline)
        shown = [name for name in trials.tuned if name in (*task.models.baselines, *remaining)]
        runs.append(trials.test(shown))
        chosen.append(trials.best(shown))
        # The first run settles which models fit the budget, and one that fails in any run is out.
        remaining, deadline = [name for name in runs[-1] if name not in skipped], None
        skipped |= trials.skipped
        if number == 1:
            details = {
                name: _details(trials, name) | benchmark.details(trials.tuned[name].model)
                for name in remaining
            }

    scores = {name: [run[name] for run in runs] for name in remaining}
    if not names and benchmark.repeats > 1:
        scores[DEFAULT] = [run[name] for run, name in zip(runs, chosen, strict=True)]
    results = {}
    for name, test_scores in (scores | outside_scores).items():
        report(f"Measuring {name}")
        results[name] = benchmark.results(test_scores) | details.get(name, {})
    chosen = chosen[: benchmark.repeats]
    comparison = Comparison(task=task.name, seed=plan.seed) | benchmark.summary()
    comparison |= {
        "best": max(remaining, key=chosen.count),
        "chosen": chosen,
        "models": results,
        "skipped": skipped,
    }
    return comparison, benchmark.rows


def _prefixed(report: Report, prefix: str) -> Report:
    return lambda step: report(prefix + step)


def _details(trials: Trials, name: str) -> dict[str, Any]:
    trial, experiment = trials.tuned[name], trials.experiment
    importance = experiment.importance(trial.model)
    return {
        "validation": trial.validation,
        "seconds": trials.seconds(name),
        "lacked": experiment.missing_inputs(trial.model),
        "training_curves": trial.model.curves,
        "importance": {target: leading_inputs(inputs) for target, inputs in importance.items()},
    }
