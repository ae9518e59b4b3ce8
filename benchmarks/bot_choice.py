"""Why `train bots` prefers the stack: the usual choice against it, without any test account."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.harness import DATA, study
from graph.snapshot import files
from graph.snapshot.files import Snapshot
from ml.bots.labels import Labelled
from ml.bots.metrics import measure
from ml.bots.models import MODELS
from ml.bots.training import BotTrials, accounts
from ml.plan import Plan
from ml.selection import Trials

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


def main() -> None:
    print("| Check | Usual choice: AUC | accuracy | Ours: AUC | accuracy |\n|---|---|---|---|---|")
    for name, tables, rounds in (("cresci-2015", "*", newer), ("tolokers", "[lu]*", few)):
        if not (paths := list((DATA / name / "graph").glob(tables))):
            continue
        with study() as scratch:
            scratch.run("load", *paths)
            scratch.run("refresh")
            snapshot = files.load(scratch.snapshot_folder())
            pool, names, found = accounts(snapshot, Plan())[1], MODELS.names(), []
            for seed, known, scored in rounds(snapshot, pool):
                trials = BotTrials(snapshot, Plan(seed=seed), pool.where(known), lambda _: None)
                trials.run(names, None)
                for kept in (Trials.best(trials, names), trials.best(names)):
                    scores = trials.scores(kept, pool.users[scored])
                    figures = measure(pool.labels[scored], scores)["overall"]
                    found += [figures["auc"], figures["accuracy"]]
        means = " | ".join(f"{mean:.4f}" for mean in np.reshape(found, (-1, 4)).mean(axis=0))
        print(f"| {rounds.__name__}, `{name}` | {means} |", flush=True)
