"""The Snowflake collector against a simulated X. These are checks, not timings.

`python -m tests.trials.snowflake [PART...]` runs some of: table, share, outage, limits, crashes.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import psutil

from app.stack import processes
from app.stack.home import Home
from graph.core.clock import now, to_millis
from graph.core.db import Database
from graph.core.settings import GraphSettings
from graph.ingest.formats.times import parse_time
from graph.state.x import windows
from tests.support import SHARED, Cli, empty, eventually
from tests.trials import scratch_study
from tests.workers.collect.x.simulator import Simulator, World
from tests.workers.collect.x.simulator.world import LARGE
from tests.workers.collect.x.support import (
    PAST,
    THESIS,
    period,
    stored_posts,
    user_token,
    write_sample,
    write_shares,
)
from workers.collect.x.snowflake import time_of

WINDOW_SECONDS = 10
# Windows this short hold few posts, so the live runs have the wider, academic stream.
WIDE_STREAM = range(657, 757)
CAP = ("--max-spend", 10_000)


class Bench:
    def __init__(self, cli: Cli) -> None:
        self.cli, self.folder = cli, cli.home.parent
        self.settings = processes.settings(Home(self.cli.home, "bench"))
        prefix = "FLOCKGRAPH_"
        named = {k.removeprefix(prefix).lower(): v for k, v in self.settings.items()}
        self.db = Database(GraphSettings(**{k: named[k] for k in GraphSettings.model_fields}))

    @contextmanager
    def simulated(self, world: World, users: int = 0) -> Iterator[Simulator]:
        """An empty graph, and an X for which the study has an app's token and some users'."""
        empty(self.db)
        with Simulator(world) as x:
            self.cli.env["FLOCKGRAPH_X_API_URL"] = x.url
            for token in (x.accounts.app_token(), *(user_token(x, str(n)) for n in range(users))):
                self.cli("collect", "tokens", "add", input=token)
            yield x

    def collect(self, *args: object) -> dict:
        return json.loads(self.cli("collect", *args, "--json").stdout)

    def share(self, world: World, start: int, end: int) -> float:
        """The percent of the period's posts that the graph has."""
        return 100 * np.isin(world.between(start, end), [*map(int, stored_posts(self.db))]).mean()

    def shares(self, world: World) -> tuple:
        return "--shares", write_shares(self.folder / "shares.csv", world)


def table(bench: Bench) -> None:
    shares = SHARED / "data" / "snowflake-shares-2022.csv"
    if not shares.exists():
        return print(f"Without {shares.name} there is no table 3.1 to compare with.")
    _heading("Coverage", "Thesis's tokens", "Ours")
    for percent, tokens in THESIS.items():
        options = ("--shares", shares, "--coverage", percent, "--requests-per-window", 900)
        ours = bench.collect("plan", *options)["tokens"]
        _row(abs(ours - tokens) <= 2, f"{percent}%", tokens, ours)


def share(bench: Bench) -> None:
    """Backfills of a world like 2022's, planned from ten minutes of its 1% stream."""
    _heading("Planned", "Period", "Calls", "Collected", "Off by")
    with bench.simulated(World(LARGE)) as x:
        x.fault_rate = 0.01
        bench.cli("load", write_sample(bench.folder / "s.jsonl", x.world, PAST - 600_000, PAST))
        for place, (percent, seconds) in enumerate([(5, 20), (20, 3), (50, 1)]):
            start = PAST + 20_000 * place
            found = bench.collect("snowflake", *period(seconds, start), "--coverage", percent, *CAP)
            got = bench.share(x.world, start, start + 1000 * seconds)
            off = got / percent - 1
            cells = f"{percent}%", f"{seconds} s", found["requests"], f"{got:.2f}%", f"{off:+.1%}"
            _row(abs(off) <= 0.05, *cells)


def outage(bench: Bench) -> None:
    """Live, at nine calls a second. The busiest datacenter fails in the middle of a window."""
    following, planned, got = _through_outage(bench, fixed=False)
    fixed, _, _ = _through_outage(bench, fixed=True)
    _heading("Window", "Hit rate, following the stream", "With a fixed table")
    for step in (-2, -1, 0, 1, 2):
        sound = step < 1 or (following[step] > 0.8 * following[-1] and fixed[step] == 0)
        _row(sound, step or "outage", f"{following[step]:.1%}", f"{fixed[step]:.1%}")
    _heading("Live, these windows' plan", "Collected")
    _row(abs(got / planned - 1) <= 0.05, f"{planned:.2f}%", f"{got:.2f}%")


def _through_outage(bench: Bench, fixed: bool) -> tuple[dict[int, float], float, float]:
    """Hit rates by window from the outage's, and the share that was planned and collected."""
    length = 1000 * WINDOW_SECONDS
    with bench.simulated(World(sampled=WIDE_STREAM)) as x:
        options = ("--requests-per-window", 8100, *(bench.shares(x.world) if fixed else ()))
        bench.collect("snowflake", *options, *CAP, "--background")
        eventually(lambda: x.connections, 120)
        middle = (now() // length + 3) * length
        x.world.outage = middle + length // 2

        def settled() -> dict[int, dict]:
            found = windows.latest(bench.db, 100)
            steps = {(to_millis(parse_time(w["since"])) - middle) // length: w for w in found}
            five = {step: w for step, w in steps.items() if abs(step) <= 2}
            return five if 3 in steps and all(map(_is_done, five.values())) else {}

        five = eventually(settled, 600)
        bench.collect("stop")
        eventually(lambda: not x.streaming, 60)
        got = bench.share(x.world, middle - 2 * length, middle + 3 * length)
    rates = {step: window["found"] / window["asked"] for step, window in five.items()}
    return rates, np.mean([window["planned"] for window in five.values()]), got


def _is_done(window: dict) -> bool:
    return window["coverage"] >= window["planned"] - 0.001


def limits(bench: Bench) -> None:
    """Four more worker processes share three tokens, of which X revokes one on the way."""
    with bench.simulated(World(), users=2) as x, ExitStack() as stack:
        x.limit, x.window_seconds, x.fault_rate = 10, 5, 0.03
        x.before_answer = lambda: x.calls.total() > 100 and x.accounts.revoke_user("0")
        logs = [bench.folder / f"worker-{number}.log" for number in range(4)]
        for log in logs:
            command = f"celery -A workers.app worker -n {log.stem} -Q collect -P threads -l INFO"
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", *command.split(), "--without-mingle"],
                env=os.environ | bench.settings,
                stdout=subprocess.DEVNULL,
                stderr=stack.enter_context(log.open("w")),
            )
            stack.callback(worker.wait)
            stack.callback(worker.kill)
        eventually(lambda: all("ready." in log.read_text() for log in logs), 120)
        bench.collect("snowflake", *period(30), "--coverage", 15, *bench.shares(x.world), *CAP)
        busy = sum("collect-x-download" in log.read_text() for log in logs)
        _heading("Calls", "Added processes that took part", "Calls over a limit")
        _row(x.over_limit == 0, x.calls.total(), busy, x.over_limit)


def crashes(bench: Bench) -> None:
    """Each process is killed while X has billed an answer and not yet sent it. No one steps in."""
    _heading("Killed", "Posts paid for", "Lost", "Billed", "Booked", "Calls over a limit")
    for names in (["collector"], ["neo4j"], ["redis", "worker", "beat", "web"]):
        with bench.simulated(World(sampled=WIDE_STREAM)) as x:
            x.limit, x.window_seconds = 60, 5
            pids = json.loads(bench.cli("status", "--json").stdout)["pids"]
            x.before_answer = _killer(x, [pids[name] for name in names])
            found = bench.collect("snowflake", "--for", "30s", "--requests-per-window", 4500, *CAP)
            # The stream is still sending when it is closed, after the period's end.
            end = to_millis(parse_time(found["windows"][-1]["until"]))
            paid = {id for id in x.paid_posts if time_of(int(id)) < end}
            lost = len(paid - stored_posts(bench.db))
            killed = not any(map(psutil.pid_exists, (pids[name] for name in names)))
            sound = killed and not (lost or x.over_limit) and x.spent <= found["spent"]
            money = f"${x.spent:.2f}", f"${found['spent']:.2f}"
            _row(sound, ", ".join(names), len(paid), lost, *money, x.over_limit)


def _killer(x: Simulator, pids: list[int]):
    once = threading.Lock()

    def kill() -> None:
        if x.calls.total() > 25 and once.acquire(blocking=False):
            for pid in pids:
                os.kill(pid, signal.SIGKILL)

    return kill


def _heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} | Target |\n{'|---' * (len(columns) + 1)}|", flush=True)


def _row(met: bool, *cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} | {'met' if met else 'MISSED'} |", flush=True)


PARTS = {part.__name__: part for part in (table, share, outage, limits, crashes)}


def main(*parts: str) -> None:
    with scratch_study(FLOCKGRAPH_X_WINDOW_SECONDS=str(WINDOW_SECONDS)) as cli:
        bench = Bench(cli)
        with closing(bench.db):
            for name in parts or PARTS:
                PARTS[name](bench)


if __name__ == "__main__":
    main(*sys.argv[1:])
