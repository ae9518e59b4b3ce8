"""Intake from a simulated Jetstream into Neo4j, with every event kept.

The simulator runs on the same cores and sends as fast as it is read. One graph grows through all
rounds, the first of which meets a cold server. In the last, as many events expire as arrive.
BENCH_EVENTS is the size of a round.
"""

import os
import sys
import time
from itertools import islice

import psutil

from benchmarks.harness import study
from examples.simulated.jetstream import Jetstream, timed, traffic
from graph.core import clock

EVENTS = int(os.environ.get("BENCH_EVENTS", 200_000))
ROUNDS = 5
USERS = 1_000_000
# A round is an hour of the stream's time, so that `--keep` can part the first from the rest.
HOUR = 3_600_000


def main() -> None:
    start = clock.now() - ROUNDS * HOUR
    events = timed(traffic(ROUNDS * EVENTS + 1, USERS), start * 1000, HOUR * 1000 // EVENTS)
    print("| Events before | Kept | Expired | Events a second | CPU an event: Neo4j | Collector |")
    print("|---" * 6 + "|")
    with study() as scratch, Jetstream(islice(events, 1)) as server:
        pids = scratch.json("status")["pids"]
        servers = [psutil.Process(pids[name]) for name in ("neo4j", "collector")]
        for done in range(ROUNDS):
            server.add(islice(events, EVENTS))
            options = ["--url", server.url(), "--until", clock.iso(server.times[-1] // 1000)]
            if done == ROUNDS - 1:
                options += ["--keep", f"{(clock.now() - start - HOUR) // 1000}s"]
            started, before = time.perf_counter(), list(map(_cpu, servers))
            result = scratch.json("collect", "bluesky", "--min-free", "100MB", *options)
            seconds, kept = time.perf_counter() - started, result["kept"]
            if not kept == result["events"] == EVENTS:
                sys.exit(f"Not every event was kept: {result}")
            spent = (_cpu(process) - old for process, old in zip(servers, before, strict=True))
            cells = [f"{n:,.0f}" for n in (done * EVENTS, kept, result["expired"], kept / seconds)]
            cells += [f"{cpu / kept * 1e6:.0f} µs" for cpu in spent]
            print(f"| {' | '.join(cells)} |", flush=True)
        scratch.run("down")  # Neo4j writes its last pages only now.
        files = (scratch.folder / "home" / "neo4j" / "data" / "databases" / "neo4j").rglob("*")
        size = sum(file.stat().st_size for file in files if file.is_file())
        print(f"\nNeo4j's store and indexes take {size / (ROUNDS * EVENTS):,.0f} bytes an event.")


def _cpu(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])
