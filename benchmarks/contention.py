"""`POST /rank` on an idle server, and while its study collects, and while it also retrains.

During the collection, accounts are also added one by one, and their bot scores are awaited.
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from multiprocessing import get_context
from multiprocessing.queues import Queue

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.harness import SIZES, Api, Study, study, timed
from examples.simulated import jetstream
from graph.core import clock
from workers.learning.scheduled_scores import WAITING

CANDIDATES, SECONDS = 500, 90
# Between one answer and the next request, and between two new accounts.
PAUSE, ACCOUNT_PAUSE = 0.02, 4
RATES = (300, 3_000)
SCORED = "MATCH (u:User) WHERE u.id IN $ids AND u.bot_score IS NOT NULL RETURN u.id"


def main() -> None:
    with study() as scratch:
        scratch.run("load", graphs.network(SIZES[-1]))
        for task in ("engagement", "bots"):
            scratch.run("train", task)
        measure(scratch, SIZES[-1])


def measure(scratch: Study, size: int) -> None:
    api, folder = Api(scratch), graphs.network(size)
    recent = pl.read_csv(folder / "engagements.csv", infer_schema=False).sort("at").tail(100_000)
    readers, tweets = recent["user_id"].shuffle(1), recent["tweet_id"].unique().sort()
    profiles = pl.read_csv(folder / "users.csv", infer_schema=False).sample(1000, seed=1)

    def rank(number: int) -> float:
        asked = tweets.sample(CANDIDATES, seed=number).to_list()
        return timed(api.post, "/rank", {"user_id": readers[number], "tweet_ids": asked})

    def report(name: str, seconds: float) -> None:
        calls = np.array(_times(rank, seconds)) * 1000
        cells = (f"{ms:,.0f} ms" for ms in np.percentile(calls, (50, 95, 99, 100)))
        print(f"| {name} | {len(calls):,} | {' | '.join(cells)} |", flush=True)

    print("| Server | Calls | Median | 95th percentile | 99th | Longest |\n" + "|---" * 6 + "|")
    _times(rank, 20)
    while "running" in {job["state"] for job in _jobs(api)}:
        time.sleep(1)
    report("idle", SECONDS / 4)
    for rate in RATES:
        with _collecting(scratch, rate) as collection, ThreadPoolExecutor() as pool:
            # The first round of bot scores comes before any first score.
            while rate == RATES[0] and not _is_resting(api):
                _times(rank, 2)
            waits = pool.submit(_score_waits, Api(scratch), profiles, readers)
            before = _stored(api, collection)
            report(f"{rate:,} events a second", SECONDS)
            print(f"  {(_stored(api, collection) - before) / SECONDS:,.0f} were stored a second.")
            seconds = np.percentile(waits.result(), (50, 95, 100)).round(1)
            print(f"  Seconds until a score, as median, 95th percentile and longest: {seconds}")
            if rate == RATES[0]:
                training = api.post("/jobs", {"task": "train-engagement", "activate": False})
                report("the same, and a training", SECONDS / 2)
                scratch.run("jobs", training["id"], "--cancel")


def _jobs(api: Api) -> list[dict]:
    return api.call("GET", "/jobs")["jobs"]


def _is_resting(api: Api) -> bool:
    return any((job["state"], job["progress"]) == ("running", WAITING) for job in _jobs(api))


def _stored(api: Api, collection: str) -> int:
    """The events that the job has reported so far."""
    return int(api.call("GET", f"/jobs/{collection}")["progress"].split()[1].replace(",", ""))


def _score_waits(api: Api, profiles: pl.DataFrame, authors: pl.Series) -> list[float]:
    """Add accounts that each follow another, and give the seconds until each has a bot score."""
    waiting, waits, started = {}, [], time.monotonic()
    while (seconds := time.monotonic() - started) < SECONDS or waiting:
        if (number := len(waits) + len(waiting)) * ACCOUNT_PAUSE <= seconds < SECONDS:
            id = f"new-{clock.now()}"
            follow = {"follower_id": id, "followed_id": authors[number]}
            profile = profiles.row(number, named=True) | {"id": id}
            api.post("/ingest", {"table": "follows", "rows": [follow]})
            api.post("/ingest", {"table": "users", "rows": [profile]})
            waiting[id] = time.monotonic()
        time.sleep(0.5)
        asked = {"cypher": SCORED, "parameters": {"ids": [*waiting]}}
        for (id,) in api.post("/query", asked)["rows"]:
            waits.append(time.monotonic() - waiting.pop(id))
    return waits


@contextmanager
def _collecting(scratch: Study, rate: int) -> Iterator[str]:
    """Collect a simulated stream of so many events a second, and yield the job's id."""
    processes = get_context("spawn")
    address = processes.Queue()
    stream = processes.Process(target=_stream, args=(address, rate), daemon=True)
    stream.start()
    try:
        options = ("--url", address.get(), "--min-free", "100MB", "--since", "now", "--background")
        yield scratch.json("collect", "bluesky", *options)["job"]
        scratch.run("collect", "stop")
    finally:
        stream.kill()


def _times(call: Callable[[int], float], seconds: float) -> list[float]:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(call(len(times)))
        time.sleep(PAUSE)
    return times


def _stream(address: Queue, rate: int) -> None:
    events = jetstream.traffic(rate * SECONDS * 10, users=100_000, seed=clock.now())
    events = jetstream.timed(events, clock.now() * 1000, 10**6 // rate)
    with jetstream.Jetstream() as server:
        address.put(server.url())
        started, sent = time.monotonic(), 0
        while True:
            due = int((time.monotonic() - started) * rate)
            server.add(islice(events, due - sent))
            sent = due
            time.sleep(0.1)
