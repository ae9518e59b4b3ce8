"""Mixed load on a scratch study with a retraining in the middle: errors, and memory over time.

`python -m tests.trials.soak [SECONDS]`. The data is simulated. Writes repeat after a while, so that
the graph stops growing and memory that still grows is a leak.
"""

import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import httpx
import psutil

from tests.app.faults.client import Client
from tests.trials import scratch_study

SAMPLES = 10
QUERY = "MATCH (u:User {id: $id})-[:LIKED]->(t) RETURN t.id, t.text LIMIT 20"

Call = Callable[[int], httpx.Response]


def clients(api: Client) -> dict[str, tuple[float, Call]]:
    """Each one's pause in seconds, and its call with that number."""
    pairs = api.pairs(0, 5_000)
    files = [api.new_follows(number, 200).write_csv() for number in range(20)]

    def some(number: int, size: int) -> list[dict[str, str]]:
        return pairs[number * size % len(pairs) :][:size]

    def user(number: int) -> str:
        return some(number, 1)[0]["user_id"]

    def predict(size: int, **more: bool) -> Call:
        return lambda n: api.post("/predictions", json={"pairs": some(n, size), **more})

    def rank(n: int) -> httpx.Response:
        tweets = [pair["tweet_id"] for pair in some(n, 100)]
        return api.post("/rank", json={"user_id": user(n), "tweet_ids": tweets})

    def query(n: int) -> httpx.Response:
        return api.post("/query", json={"cypher": QUERY, "parameters": {"id": user(n)}})

    return {
        "one prediction": (0.01, predict(1)),
        "500 predictions": (0.5, predict(500)),
        "write-back": (1, predict(100, write_back=True)),
        "batch job": (15, predict(2_500)),
        "rank": (0.2, rank),
        "recommendations": (0.5, lambda n: api.get(f"/users/{user(n)}/recommendations")),
        "bot score": (0.5, lambda n: api.get(f"/users/{user(n)}/bot-score")),
        "query": (0.2, query),
        "ingest": (1, lambda n: api.post("/ingest?name=follows.csv", content=files[n % 20])),
        "metrics": (5, lambda n: api.get("/metrics")),
    }


def mebibytes(pid: int) -> float:
    """Resident memory of a process and its children."""
    total, parent = 0, psutil.Process(pid)
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def main(seconds: int = 600) -> None:
    times: dict[str, list[float]] = defaultdict(list)
    errors: list[tuple[str, str]] = []
    ended = threading.Event()

    def repeat(name: str, pause: float, call: Call) -> None:
        for number in count():
            started = time.perf_counter()
            try:
                if not (reply := call(number)).is_success:
                    errors.append((name, reply.text))
            except httpx.HTTPError as error:
                errors.append((name, repr(error)))
            times[name].append(time.perf_counter() - started)
            if ended.wait(pause):
                return

    with scratch_study() as cli:
        api = Client(cli, users=1_000, engagements=50_000)
        api.train_both()
        before = api.status()
        pids, load = before["pids"], clients(api)
        for _, call in load.values():  # A process's first call loads its compiled code.
            call(0).raise_for_status()
        threads = [threading.Thread(target=repeat, args=(name, *load[name])) for name in load]
        print(f"| MiB after | {' | '.join(pids)} |\n|---{'|---' * len(pids)}|")
        try:
            for thread in threads:
                thread.start()
            for sample in range(1, SAMPLES + 1):
                time.sleep(seconds / SAMPLES)
                sizes = " | ".join(f"{mebibytes(pid):,.0f}" for pid in pids.values())
                print(f"| {sample * seconds / SAMPLES:.0f} s | {sizes} |", flush=True)
                if sample == SAMPLES // 2:
                    training = api.post("/jobs", json=api.training(1)).raise_for_status().json()
            while not api.get(f"/jobs/{training['id']}").json()["finished_at"]:
                time.sleep(1)
        finally:
            ended.set()
        for thread in threads:
            thread.join()
        after, jobs = api.status(), api.get("/jobs?limit=1000").json()["jobs"]

    errors += [(job["task"], job["error"]) for job in jobs if job["state"] == "failed"]
    if after["models"]["engagement"] == before["models"]["engagement"]:
        errors.append(("retraining", "no new model was served by the end"))
    print("\n| Client | Calls | Errors | Median | Slowest |\n|---|---|---|---|---|")
    for name, taken in times.items():
        failed = sum(client == name for client, _ in errors)
        median, slowest = (f"{1000 * of(taken):,.1f} ms" for of in (statistics.median, max))
        print(f"| {name} | {len(taken):,} | {failed} | {median} | {slowest} |")
    print(f"\n{sum(map(len, times.values())):,} calls, {len(errors)} errors.")
    if errors:
        sys.exit("\n".join(f"{name}: {error}" for name, error in sorted(set(errors))))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
