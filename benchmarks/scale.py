"""How time and memory grow with the graph, from files to predictions and lists."""

from statistics import median

import polars as pl

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed, watched_memory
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
        *(("train", task) for task in ("engagement", "bots", "popularity")),
    ):
        with watched_memory(scratch) as seen:
            seconds = timed(scratch.run, *step)
        edges, name = scratch.edges(), " ".join(step) if step[0] == "train" else step[0]
        cells = (f"{edges:,}", f"`{name}`", f"{seconds:.1f} s", f"{max(seen) / 1e9:.1f} GB")
        print(f"| {' | '.join(cells)} |", flush=True)
    api, asked = Api(scratch), acted.sample(CALLS, seed=1).to_dicts()
    for kind, (path, *_) in LISTS.items():
        calls = (timed(api.call, "GET", f"{path.format(**row)}?limit=100") for row in asked)
        print(f"| {edges:,} | {kind}: 100 over REST | {1000 * median(calls):.0f} ms | |")
    graphs.snapshot(folder, scratch)
