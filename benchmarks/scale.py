"""How time and memory grow with the graph, from files to predictions and lists."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from statistics import median

import polars as pl
import psutil

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed
from benchmarks.whole_lists import LISTS

# Predictions for each edge of the graph.
PREDICTED = 0.05
CALLS = 200


def main() -> None:
    print("| Edges | Step | Time | Peak memory, servers included |\n|---|---|---|---|")
    for size in SIZES:
        with study() as scratch:
            measure(scratch, size)


def measure(scratch: Study, size: int) -> None:
    folder, pairs = graphs.network(size), scratch.folder / "pairs.csv"
    acted = pl.read_csv(folder / "engagements.csv", infer_schema=False).tail(int(size * PREDICTED))
    acted.select(pl.col("user_id").shuffle(1), "tweet_id").write_csv(pairs)
    for step in (
        ("load", folder),
        ("refresh",),
        ("train", "engagement", "--model", "graph-gbt", "--set", "rounds=50"),
        ("predict", pairs, "--out", scratch.folder / "scores.csv"),
    ):
        with _peak(scratch) as seen:
            seconds = timed(scratch.run, *step)
        counts = scratch.json("status")["counts"]
        edges = sum(count for name, count in counts.items() if name.isupper())
        cells = (f"{edges:,}", f"`{step[0]}`", f"{seconds:.1f} s", f"{max(seen) / 1e9:.1f} GB")
        print(f"| {' | '.join(cells)} |", flush=True)
    api, asked = Api(scratch), acted.sample(CALLS, seed=1).to_dicts()
    for kind, (path, *_) in LISTS.items():
        calls = (timed(api.call, "GET", f"{path.format(**row)}?limit=100") for row in asked)
        print(f"| {edges:,} | {kind}: 100 over REST | {1000 * median(calls):.0f} ms | |")
    graphs.snapshot(folder, scratch)


@contextmanager
def _peak(scratch: Study) -> Iterator[list[int]]:
    """Samples of what the servers and the command hold. A shared page counts for each."""
    supervisor = int((scratch.folder / "home" / "run" / "supervisor.pid").read_text())
    roots, seen, done = (psutil.Process(supervisor), psutil.Process()), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.Error):
                found = (child for root in roots for child in root.children(recursive=True))
                seen.append(sum(process.memory_info().rss for process in found))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield seen
    finally:
        done.set()
