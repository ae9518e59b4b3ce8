"""Intake from a simulated Jetstream into Neo4j, with every event kept.

The simulator runs on the same cores and sends as fast as it is read. One graph grows through all
rounds; in the last, as many events expire as arrive. BENCH_EVENTS is the size of a round.
"""

import json
import os
import time
from itertools import islice

from benchmarks.harness import Study, study
from graph import clock
from tests.collect.jetstream import Jetstream, timed, traffic

EVENTS = int(os.environ.get("BENCH_EVENTS", 200_000))
ROUNDS = 5
USERS = 1_000_000
# An hour of the stream's time a round, so that `--keep` can part one round from the rest.
HOUR = 3_600_000


def main() -> None:
    start = clock.now() - ROUNDS * HOUR
    step = HOUR * 1000 // EVENTS
    events = timed(traffic(ROUNDS * EVENTS + 1, USERS), start * 1000, step)
    print(
        "| Events before | Events kept | Expired | Seconds | Events a second |\n" + "|---" * 5 + "|"
    )
    with study() as scratch, Jetstream(islice(events, 1)) as server:
        for done in range(ROUNDS):
            server.add(islice(events, EVENTS))
            options = ["--url", server.url(), "--until", clock.iso(server.times[-1] // 1000)]
            if done == ROUNDS - 1:
                options += ["--keep", f"{(clock.now() - start - HOUR) // 1000}s"]
            started = time.perf_counter()
            result = scratch.json("collect", "bluesky", "--min-free", "100MB", *options)
            seconds = time.perf_counter() - started
            if not result["kept"] == result["events"] >= EVENTS - 1:
                raise SystemExit(f"Not every event was kept: {json.dumps(result)}")
            print(
                f"| {done * EVENTS:,} | {result['kept']:,} | {result['expired']:,} "
                f"| {seconds:.1f} | {result['kept'] / seconds:,.0f} |",
                flush=True,
            )
        scratch.run("down")  # Neo4j writes its last pages only now.
        print(f"\nNeo4j's store takes {_size(scratch) / (ROUNDS * EVENTS):,.0f} bytes an event.")


def _size(scratch: Study) -> int:
    folder = scratch.folder / "home" / "neo4j" / "data" / "databases" / "neo4j"
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
