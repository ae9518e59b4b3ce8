"""A `graph-gbt` training alone, and beside another one, each in a process of its own."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import polars as pl

from examples.simulated.snapshots import snapshot_from
from graph.ingest.simulate import simulate
from ml.core.plan import Plan
from ml.core.training import train
from ml.tasks import engagement

ENGAGEMENTS, ROUNDS = 30_000, 100


def main(engagements: int = ENGAGEMENTS) -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(_train, [4_000] * 2))  # Imports and compiles.
        [alone], pair = (list(pool.map(_train, [engagements] * count)) for count in (1, 2))
    print("| Training | Time | CPU time | Against alone |\n|---|---|---|---|")
    for name, (seconds, cpu) in (("alone", alone), ("the slower of two at once", max(pair))):
        print(f"| {name} | {seconds:.1f} s | {cpu:.1f} s | {seconds / alone[0]:.2f}× |")


def _train(engagements: int) -> tuple[float, float]:
    """Seconds of wall and of CPU time. With one action, a single booster takes all cores."""
    tables = simulate(engagements // 10, engagements=engagements, impressions=False)
    retweets = tables["engagements"].with_columns(action=pl.lit("retweet"))
    snapshot = snapshot_from(tables | {"engagements": retweets})
    wall, cpu = time.perf_counter(), time.process_time()
    train(engagement.TASK, snapshot, Plan("graph-gbt", settings={"rounds": ROUNDS}))
    return time.perf_counter() - wall, time.process_time() - cpu
