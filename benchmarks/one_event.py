"""One new like over REST, and the first prediction or summary that has it, as the graph grows."""

import time
from statistics import median

import polars as pl

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed
from graph.core import clock

EVENTS, SUMMARIES = 11, 3
# Seconds between events, in which each web process finds the graph at rest.
REST = 2


def main() -> None:
    print("| Edges | The write | The prediction | Together | Longest | The summary |")
    print("|---" * 6 + "|")
    for size in SIZES:
        with study() as scratch:
            scratch.run("load", graphs.network(size))
            scratch.run("train", "engagement", "--model", "graph-gbt", "--set", "rounds=50")
            measure(scratch, size)


def measure(scratch: Study, size: int) -> None:
    api = Api(scratch)
    acted = pl.read_csv(graphs.network(size) / "engagements.csv", infer_schema=False)
    likes = acted.filter(action="like")
    pairs = (
        likes.select(pl.col("user_id").shuffle(2), "tweet_id")
        .join(likes, on=["user_id", "tweet_id"], how="anti", maintain_order="left")
        .tail(EVENTS + SUMMARIES + 1)
        .to_dicts()
    )

    def present(pair: dict) -> str:
        return api.post("/predictions", {"pairs": [pair]})["predictions"][0]["at"]

    def await_event(pair: dict, at: int) -> None:
        """A prediction's default time is just after the newest event that it has seen."""
        while present(pair) != clock.iso(at + 1):
            time.sleep(0.005)

    def like(pair: dict, at: int) -> None:
        row = pair | {"action": "like", "at": clock.iso(at)}
        api.post("/ingest", {"table": "engagements", "rows": [row]})

    def await_summary() -> None:
        while api.call("GET", "/summary")["stale"]:
            time.sleep(0.2)

    times, at = [], int(pl.Series([present(pairs[0])]).str.to_datetime().dt.epoch("ms")[0])
    for pair in pairs[SUMMARIES:]:
        time.sleep(REST)
        present(pair)
        time.sleep(REST / 2)
        times.append((timed(like, pair, at := at + 1000), timed(await_event, pair, at)))
    summaries = []
    for pair in pairs[:SUMMARIES]:
        await_summary()
        like(pair, at := at + 1000)
        summaries.append(timed(await_summary))
    writes, waits = zip(*times[1:], strict=True)
    totals = [sum(both) for both in times[1:]]
    figures = (median(writes), median(waits), median(totals), max(totals), median(summaries))
    cells = " | ".join(f"{seconds:.2f} s" for seconds in figures)
    print(f"| {scratch.edges():,} | {cells} |", flush=True)
