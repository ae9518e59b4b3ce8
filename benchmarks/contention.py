"""`POST /rank` on an idle server, and while its study collects, and while it also retrains."""

import os
import time
from collections.abc import Callable
from itertools import islice
from multiprocessing import get_context
from multiprocessing.queues import Queue

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed
from examples.simulated import jetstream
from graph.core import clock

CANDIDATES, SECONDS = 500, 90
# Between one answer and the next request.
PAUSE = 0.02
EVENTS_A_SECOND = 3_000


def main() -> None:
    with study() as scratch:
        scratch.run("load", graphs.network(SIZES[-1]))
        scratch.run("train", "engagement", "--model", "graph-gbt", "--set", "rounds=50")
        measure(scratch, SIZES[-1])


def measure(scratch: Study, size: int) -> None:
    api, folder = Api(scratch), graphs.network(size)
    recent = pl.read_csv(folder / "engagements.csv", infer_schema=False).sort("at").tail(100_000)
    readers, tweets = recent["user_id"].shuffle(1), recent["tweet_id"].unique().sort()

    def rank(number: int) -> float:
        asked = tweets.sample(CANDIDATES, seed=number).to_list()
        return timed(api.post, "/rank", {"user_id": readers[number], "tweet_ids": asked})

    _times(rank, 3)
    times = {"idle": _times(rank, 10)}
    processes = get_context("spawn")
    address = processes.Queue()
    stream = processes.Process(target=_stream, args=(address,), daemon=True)
    stream.start()
    try:
        options = ("--url", address.get(), "--min-free", "100MB", "--background")
        jobs = [scratch.json("collect", "bluesky", *options)["job"]]
        times["collecting"] = _times(rank, SECONDS)
        print(f"After {SECONDS} s: {scratch.json('jobs', jobs[0])['progress']}\n")
        jobs.append(api.post("/jobs", {"task": "train-engagement", "activate": False})["id"])
        times["collecting and retraining"] = _times(rank, SECONDS / 2)
        for job in jobs:
            state = scratch.json("jobs", job)
            assert state["state"] == "running", state
            print(f"{state['task']}: {state['progress']}\n")
            scratch.run("jobs", job, "--cancel")
    finally:
        stream.kill()
    print("| Server | Calls | Median | 95th percentile | 99th | Longest |\n" + "|---" * 6 + "|")
    for name, calls in times.items():
        cells = " | ".join(f"{ms:.1f} ms" for ms in np.percentile(calls, (50, 95, 99, 100)) * 1000)
        print(f"| {name} | {len(calls):,} | {cells} |")


def _times(call: Callable[[int], float], seconds: float) -> list[float]:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(call(len(times)))
        time.sleep(PAUSE)
    return times


def _stream(address: Queue) -> None:
    os.nice(19)  # It stands for another machine.
    events = jetstream.traffic(EVENTS_A_SECOND * SECONDS * 4, users=100_000)
    events = jetstream.timed(events, clock.now() * 1000, 10**6 // EVENTS_A_SECOND)
    with jetstream.Jetstream() as server:
        address.put(server.url())
        started, sent = time.monotonic(), 0
        while True:
            due = int((time.monotonic() - started) * EVENTS_A_SECOND)
            server.add(islice(events, due - sent))
            sent = due
            time.sleep(0.1)
