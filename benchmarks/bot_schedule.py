"""How long a collected account waits for its `bot_score`, with the slowest model, the stack.

The stream and the labels are simulated. BENCH_EVENTS are collected and trained on first. Then the
stream goes on in real time, and each second a new account posts in it.
"""

import os
import random
import time
from itertools import islice
from statistics import median

import polars as pl

from benchmarks.harness import Api, Study, study
from examples.simulated.jetstream import Jetstream, post, timed, traffic
from graph.core import clock

EVENTS = int(os.environ.get("BENCH_EVENTS", 2_000_000))
RATE, SECONDS, PATIENCE = 1000, 180, 240
USERS, LABELS = 1_000_000, 2000
POSTERS = f"""
    MATCH (u:User) WITH u, COUNT {{ (u)-[:POSTED]->() }} AS posts WHERE posts > 0
    RETURN u.id, posts + COUNT {{ (u)-[:RETWEETED]->() }} LIMIT {LABELS}
"""
SCORED = "MATCH (u:User) WHERE u.id IN $ids AND u.bot_score IS NOT NULL RETURN u.id"


def train(scratch: Study, api: Api) -> None:
    """Busy accounts are more often labelled bot, so that there is something to learn."""
    draw, labels = random.Random(0), scratch.folder / "labels.csv"
    rows = [
        (user, "bot" if draw.random() < (0.8 if acts > 1 else 0.2) else "human")
        for user, acts in api.post("/query", {"cypher": POSTERS})["rows"]
    ]
    pl.DataFrame(rows, ["user_id", "label"], orient="row").write_csv(labels)
    scratch.run("load", labels)
    scratch.run("train", "bots", "--model", "stack")


def main() -> None:
    events = traffic(EVENTS + RATE * (SECONDS + PATIENCE), USERS)
    past = timed(islice(events, EVENTS), clock.now() * 1000 - EVENTS * 1000)
    with study() as scratch, Jetstream(past) as server:
        collect = ("collect", "bluesky", "--min-free", "100MB", "--url", server.url())
        scratch.run(*collect, "--until", clock.iso(server.times[-1] // 1000))
        train(scratch, Api(scratch))
        scratch.run(*collect, "--background")
        api, waiting, waits, started = Api(scratch), {}, [], time.monotonic()
        for second in range(SECONDS + PATIENCE):
            time.sleep(max(0, started + second - time.monotonic()))
            batch = list(islice(events, RATE))
            if second < SECONDS:
                waiting[did := f"did:plc:new{second:021}"] = time.monotonic()
                batch.append(post(did, "first"))
            server.add(timed(batch, max(clock.now() * 1000, server.times[-1] + 1), 1))
            asked = {"cypher": SCORED, "parameters": {"ids": list(waiting)}}
            for (did,) in api.post("/query", asked)["rows"]:
                waits.append(time.monotonic() - waiting.pop(did))
            if not waiting:
                break
    print("| Events before | Scored | Median wait | Longest |\n|---|---|---|---|")
    times = f"{median(waits):.0f} s | {max(waits):.0f} s" if waits else " | "
    print(f"| {EVENTS:,} | {len(waits)} of {SECONDS} | {times} |")
