"""Why `train bots` prefers the stack, and why that has the `svm`, without any test account."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.harness import DATA, study
from graph.snapshot import files
from graph.snapshot.files import Snapshot
from ml.core.candidate import Candidate
from ml.core.plan import Plan
from ml.core.selection import Trial, Trials, choose
from ml.core.task import SelectionRule
from ml.node.experiment import NodeExperiment, usable_labels
from ml.node.labels import Labelled
from ml.tasks.bots import TASK, Bots

# A seed, and masks of the accounts to learn from and to score.
Round = tuple[int, np.ndarray, np.ndarray]


def newer(snapshot: Snapshot, pool: Labelled) -> Iterator[Round]:
    """Each of the four newest tenths of every group, after a training on all older accounts."""
    rows = pl.DataFrame(
        {"group": pool.groups.tolist(), "made": snapshot.arrays.user_created_at[pool.numbers]}
    )
    place = (pl.col("made").rank("ordinal") - 1) * 10 // pl.len()
    tenth = rows.select(place.over("group")).to_series().to_numpy()
    for seed in range(3):
        yield from ((seed, tenth < own, tenth == own) for own in range(6, 10))


def few(snapshot: Snapshot, pool: Labelled) -> Iterator[Round]:
    for seed in range(12):
        drawn = np.random.default_rng(seed).permutation(len(pool.numbers)) < 300
        yield seed, drawn, ~drawn


class WithoutPreference(Bots):
    selection = SelectionRule(metrics=TASK.selection.metrics)


def chosen_models(experiment: NodeExperiment) -> Iterator[Candidate]:
    """The usual choice, ours if the stack had no `svm`, and ours."""
    trials = Trials(TASK, experiment, {}, lambda step: None)
    trials.tune(TASK.models.names(), None)
    tuned = trials.tuned
    yield tuned[choose(WithoutPreference(), tuned)].model

    stack = TASK.models.kind("stack")(experiment.setup, {})
    vars(stack)["members"] = tuple(name for name in stack.members if name != "svm")
    stack.tune(experiment.tuning(trials.report, lambda name: tuned[name].model, False))
    fewer = {name: trial for name, trial in tuned.items() if name != "svm"}
    fewer["stack"] = Trial(stack, 0, *experiment.validate(stack))
    yield fewer[choose(TASK, fewer)].model
    yield tuned[choose(TASK, tuned)].model


def main() -> None:
    print("| AUC, accuracy, RCE | Usual choice | Ours without `svm` | Ours |\n|---|---|---|---|")
    for name, tables, rounds in (("cresci-2015", "*", newer), ("tolokers", "[lu]*", few)):
        if not (paths := list((DATA / name / "graph").glob(tables))):
            continue
        with study() as scratch:
            scratch.run("load", *paths)
            scratch.run("refresh")
            snapshot = files.load(scratch.snapshot_folder())
            pool, measured = usable_labels(TASK, snapshot, Plan())[1], []
            for seed, known, scored in rounds(snapshot, pool):
                train, test = pool.where(known), pool.where(scored)
                experiment = NodeExperiment(TASK, Plan(seed=seed), snapshot, train, test)
                for model in chosen_models(experiment):
                    figures = experiment.measure(experiment.test_scores(model))["overall"]
                    measured += [figures["auc"], 100 * figures["accuracy"], figures["rce"]]
        means = np.reshape(measured, (-1, 3, 3)).mean(axis=0)
        cells = " | ".join("{:.4f}, {:.2f}, {:.1f}".format(*row) for row in means)
        print(f"| {rounds.__name__}, `{name}` | {cells} |", flush=True)
