"""Why `train bots` prefers the stack, and why that has the `svm`, without any test account."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.harness import DATA, study
from graph.snapshot import files
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan
from ml.core.selection import Trial, Trials, choose
from ml.node.experiment import NodeExperiment, usable_labels
from ml.node.labels import Labelled
from ml.node.models import MODELS
from ml.tasks.bots import TASK, Bots

# A seed, and masks of the accounts to learn from and to score.
Round = tuple[int, np.ndarray, np.ndarray]


def newer(snapshot: Snapshot, pool: Labelled) -> Iterator[Round]:
    """Each of the four newest tenths of every group, after a training on all older accounts."""
    rows = pl.DataFrame(
        {"group": pool.groups.tolist(), "made": snapshot.arrays.user_created_at[pool.users]}
    )
    place = (pl.col("made").rank("ordinal") - 1) * 10 // pl.len()
    tenth = rows.select(place.over("group")).to_series().to_numpy()
    for seed in range(3):
        yield from ((seed, tenth < own, tenth == own) for own in range(6, 10))


def few(snapshot: Snapshot, pool: Labelled) -> Iterator[Round]:
    for seed in range(12):
        drawn = np.random.default_rng(seed).permutation(len(pool.users)) < 300
        yield seed, drawn, ~drawn


def candidates(trials: Trials) -> Iterator[str]:
    """The usual choice, ours if the stack had no `svm`, and ours."""
    names, experiment = MODELS.names(), trials.experiment
    trials.tune(names, None)
    usual = Bots()
    usual.selection = replace(TASK.selection, preferred=None)
    yield choose(usual, trials.tuned)
    whole, fewer = trials.tuned["stack"], MODELS.kind("stack")(experiment.setup, {})
    fewer.members = tuple(name for name in fewer.members if name != "svm")
    fewer.tune(experiment.tuning(trials.report, lambda name: trials.tuned[name].model, False))
    trials.tuned["stack"] = Trial(fewer, 0, *experiment.validate(fewer))
    yield trials.best([name for name in names if name != "svm"])
    trials.tuned["stack"] = whole
    yield trials.best(names)


def main() -> None:
    print("| AUC, accuracy, RCE | Usual choice | Ours without `svm` | Ours |\n|---|---|---|---|")
    for name, tables, rounds in (("cresci-2015", "*", newer), ("tolokers", "[lu]*", few)):
        if not (paths := list((DATA / name / "graph").glob(tables))):
            continue
        with study() as scratch:
            scratch.run("load", *paths)
            scratch.run("refresh")
            snapshot = files.load(scratch.snapshot_folder())
            pool, found = usable_labels(TASK, snapshot, Plan())[1], []
            for seed, known, scored in rounds(snapshot, pool):
                parts = pool.where(known), pool.where(scored)
                experiment = NodeExperiment(TASK, Plan(seed=seed), snapshot, *parts)
                trials = Trials(TASK, experiment, {}, lambda _: None)
                for kept in candidates(trials):
                    figures = experiment.measure(trials.test([kept])[kept])["overall"]
                    found += [figures["auc"], 100 * figures["accuracy"], figures["rce"]]
        means = np.reshape(found, (-1, 3, 3)).mean(axis=0)
        cells = " | ".join("{:.4f}, {:.2f}, {:.1f}".format(*row) for row in means)
        print(f"| {rounds.__name__}, `{name}` | {cells} |", flush=True)
