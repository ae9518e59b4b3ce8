"""Kill a study's processes while it loads, trains and writes back, and check what is left."""

import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import psutil

from graph.state.jobs import FINISHED
from tests.app.faults.client import Client

PHASES = ("loading", "training", "write-back")
VICTIMS = ("neo4j", "redis", "web", "worker", "worker's children")
# Seconds within which everything must have recovered, however slow the machine.
PATIENCE = 300


class Trial:
    """A client that repeats only what was not acknowledged, and notes each broken promise.

    `waiting` is called whenever it waits for a job.
    """

    def __init__(
        self, api: Client, seed: int, waiting: Callable[[], object] = lambda: None
    ) -> None:
        self.api, self.waiting = api, waiting
        self.random = random.Random(seed)
        self.numbers = count()
        self.kills: Counter[tuple[str, str]] = Counter()
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        # What was acknowledged.
        self.follows: list[tuple[str, str]] = []
        self.predicted: dict[tuple[str, str], tuple[str, float]] = {}
        self.served: dict[str, list] = {}
        self.web_is_hit = False
        self.work = dict(zip(PHASES, (self.load, self.train, self.write_back), strict=True))
        self.train()
        self.probe()

    def round(self, phase: str, victims: list[str]) -> None:
        """Repeat the phase's work without a pause until every victim has been killed in it."""
        pids = self.until(self.whole, "the study did not come back")
        killed, ended = threading.Event(), threading.Event()

        def work() -> None:
            self.work[phase]()
            while not killed.is_set():
                self.work[phase]()

        def watch() -> None:
            while not ended.wait(0.5):
                self.probe()

        with ThreadPoolExecutor(2) as pool:
            working, watching = pool.submit(work), pool.submit(watch)
            try:
                for victim in victims:
                    time.sleep(self.random.uniform(0, 3))
                    self.kill(victim, pids)
                    self.kills[phase, victim] += 1
                killed.set()
                working.result()
            finally:
                killed.set()
                ended.set()
            watching.result()
        self.check_graph()

    def kill(self, victim: str, pids: dict[str, int]) -> None:
        process = psutil.Process(pids[victim.partition("'")[0]])
        self.web_is_hit |= victim == "web"
        only_children = "'" in victim or (victim == "web" and self.random.random() < 0.5)
        for target in process.children() if only_children else [process]:
            with suppress(psutil.NoSuchProcess):
                target.kill()

    def whole(self) -> dict[str, int] | None:
        status = self.api.status()
        if not (status["counts"] and all(status["pids"].values())):
            return None
        self.call("GET", "/models")
        self.web_is_hit = False
        return status["pids"]

    def load(self) -> None:
        number = next(self.numbers)
        rows, file = self.api.new_follows(number, 2_000), self.api.cli.home.parent / "follows.csv"
        rows.write_csv(file)
        if number % 3:
            self.call("POST", "/ingest?name=follows.csv", content=file.read_bytes())
        else:
            self.until(lambda: self.command("load", file), "`load` never worked again")
        self.follows += rows.select("follower_id", "followed_id").rows()
        self.counts["loads"] += 1

    def train(self) -> None:
        self.finished(self.call("POST", "/jobs", json=self.api.training(next(self.numbers))))
        self.counts["trainings"] += 1

    def write_back(self) -> None:
        """By turns in the web process and in a job."""
        number = next(self.numbers)
        body = {"pairs": self.api.pairs(number, 3_000 if number % 2 else 1_000), "write_back": True}
        answer = self.call("POST", "/predictions", json=body)
        if "state" in answer:
            if not self.finished(answer):
                return
            answer = self.call("GET", f"/jobs/{answer['id']}/predictions")
        for row in answer["predictions"]:
            self.predicted[row["user_id"], row["tweet_id"]] = (answer["model"], row["like"])
        self.counts["write-backs"] += 1

    def probe(self, model: str | None = None) -> None:
        """Later loads are after these pairs' time, so a model's scores for them never change."""
        body = {"pairs": self.api.pairs(0, 20), "model": model}
        try:
            reply = self.api.post("/predictions", json=body)
        except httpx.TransportError as error:
            self.expect(self.web_is_hit, f"a prediction got {error!r} though gunicorn lived")
            return
        self.counts["predictions"] += 1
        if self.expect(reply.status_code == 200, f"a prediction failed: {reply.text}"):
            model, scores = reply.json()["model"], reply.json()["predictions"]
            same = self.served.setdefault(model, scores) == scores
            self.expect(same, f"{model} gave two answers to one question")

    def check_graph(self) -> None:
        follows = self.rows(
            "MATCH (a:User)-[:FOLLOWS]->(b) WHERE a.id STARTS WITH 'new_' "
            "WITH split(a.id, '_')[1] AS load, a, b RETURN load, collect([a.id, b.id])"
        )
        found = sorted(tuple(pair) for _, pairs in follows for pair in pairs)
        self.expect(found == sorted(self.follows), "follows are lost or doubled")
        edges = self.rows(
            "MATCH (u)-[p:PREDICTED]->(t) RETURN u.id, collect([t.id, p.model, p.like])"
        )
        written = sorted(((u, t), (model, like)) for u, own in edges for t, model, like in own)
        self.expect(written == sorted(self.predicted.items()), "predictions are lost or doubled")

    def check_end(self) -> None:
        self.until(self.whole, "the study did not come back")

        def settled() -> list[dict] | None:
            self.waiting()
            jobs = self.call("GET", "/jobs?limit=1000")["jobs"]
            return jobs if all(job["state"] in FINISHED for job in jobs) else None

        jobs = self.until(settled, "a job never ended")
        self.counts["jobs"] = len(jobs)
        self.counts["jobs that ran twice"] = sum(job["attempts"] > 1 for job in jobs)
        trained = sorted(
            [job["id"], job["result"]["id"]]
            for job in jobs
            if job["task"] == "train-engagement" and job["state"] == "succeeded"
        )
        cards = sorted([card["job"], card["id"]] for card in self.call("GET", "/models")["models"])
        nodes = sorted(self.rows("MATCH (m:Model) RETURN m.job, m.id"))
        self.expect(trained == cards == nodes, "trainings, stored models and Model nodes differ")
        # A snapshot pulled afresh must answer as those did that lived through the kills.
        self.api.cli("refresh")
        for _, model in cards:
            self.probe(model)

    def finished(self, job: dict) -> bool:
        def ended() -> dict | None:
            self.waiting()
            found = self.call("GET", f"/jobs/{job['id']}")
            return found if found["state"] in FINISHED else None

        job = self.until(ended, f"a {job['task']} job never ended")
        return self.expect(job["state"] == "succeeded", f"{job['task']} failed: {job['error']}")

    def command(self, *args: object) -> bool:
        try:
            self.api.cli(*args)
        except AssertionError as failure:
            self.expect("Traceback" not in str(failure), str(failure))
            self.counts["commands repeated"] += 1
            return False
        return True

    def rows(self, cypher: str) -> list[list]:
        answer = self.call("POST", "/query", json={"cypher": cypher})
        self.expect(not answer["truncated"], "the graph has outgrown this check")
        return answer["rows"]

    def call(self, method: str, path: str, **sent: object) -> dict:
        def answered() -> dict | None:
            with suppress(httpx.TransportError):
                reply = self.api.request(method, path, **sent)
                if reply.is_success:
                    return reply.json()
                self.expect(reply.status_code == 503, f"{method} {path}: {reply.text}")
            self.counts["calls repeated"] += 1
            time.sleep(0.7)
            return None

        return self.until(answered, f"{method} {path} never worked again")

    def until(self, result: Callable, failure: str):
        deadline = time.monotonic() + PATIENCE
        while not (found := result()):
            if time.monotonic() > deadline:
                raise TimeoutError(failure)
            time.sleep(0.3)
        return found

    def expect(self, holds: bool, fault: str) -> bool:
        if not holds and fault not in self.faults:
            print(f"Fault: {fault}", file=sys.stderr, flush=True)
            self.faults.append(fault)
        return holds
