"""Scratch studies and stopwatches."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
import psutil

from app.stack import conda

# The research sets are not part of the project. Without them, only simulated data is used.
DATA = Path(os.environ.get("BENCH_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
# Edges of the simulated graphs.
SIZES = [int(size) for size in os.environ.get("BENCH_EDGES", "1000000 10000000").split()]
HEADER = "| Work | Peer | Peer's time | Ours | Ratio |\n|---|---|---|---|---|"


@dataclass
class Study:
    folder: Path

    def run(self, *args: object) -> str:
        """Run `flockgraph` here and return its stdout."""
        env = {
            k: v for k, v in os.environ.items() if k == "FLOCKGRAPH_CACHE" or "FLOCKGRAPH" not in k
        }
        program = Path(sys.executable).with_name("flockgraph")
        return _run([program, *args], env | {"FLOCKGRAPH_HOME": str(self.folder / "home")})

    def start(self) -> None:
        """Start the servers, and let them finish starting."""
        self.run("up")
        time.sleep(3)

    def json(self, *args: object) -> dict:
        return json.loads(self.run(*args, "--json"))

    def edges(self) -> int:
        counts = self.json("status")["counts"]
        return sum(count for name, count in counts.items() if name.isupper())

    def snapshot_folder(self) -> Path:
        cache = self.folder / "home" / "snapshot"
        return cache / (cache / "CURRENT").read_text()

    def recipe(self, login: dict[str, str], *args: object) -> str:
        """Run one of `recipes` as a program of its own."""
        script = Path(__file__).with_name("recipes.py")
        return _run(
            [sys.executable, "-P", script, *args], os.environ | {"LOGIN": json.dumps(login)}
        )

    def login(self) -> dict[str, str]:
        return json.loads(self.run("credentials"))


class Api:
    """An admin's calls over one kept connection, with as little of a client as can be."""

    def __init__(self, study: Study) -> None:
        self.connection = HTTPConnection(urlsplit(study.json("status")["api_url"]).netloc)
        token = study.run("token", "--role", "admin").strip()
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(self, path: str, body: dict) -> dict:
        return self.call("POST", path, msgspec.json.encode(body))

    def call(self, method: str, path: str, body: bytes | None = None) -> dict:
        self.connection.request(method, f"/api/v1{path}", body, self.headers)
        reply = self.connection.getresponse()
        answer = msgspec.json.decode(reply.read())
        assert reply.status < 300, answer
        return answer


@contextmanager
def study() -> Iterator[Study]:
    """A new study whose servers are up."""
    with tempfile.TemporaryDirectory(prefix="flockgraph-bench-") as folder:
        scratch = Study(Path(folder))
        try:
            scratch.start()
            yield scratch
        finally:
            scratch.run("down")


@contextmanager
def watched_memory(scratch: Study) -> Iterator[list[int]]:
    """Samples of the bytes that the servers and the command hold. A shared page counts once."""
    supervisor = int((scratch.folder / "home" / "run" / "supervisor.pid").read_text())
    roots, seen, done = (psutil.Process(supervisor), psutil.Process()), [0], threading.Event()

    def watch() -> None:
        while not done.wait(1):
            with suppress(psutil.Error):
                found = {child for root in roots for child in root.children(recursive=True)}
                seen.append(sum(process.memory_full_info().pss for process in found))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield seen
    finally:
        done.set()


def kept(name: str, make: Callable[[Path], None]) -> Path:
    """A folder that `make` fills once, and later runs find."""
    folder = Path(__file__).with_name(".kept") / name
    if not (folder / ".made").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        (folder / ".made").touch()
    return folder


def peer_python(name: str, conda_specs: list[str], requirements: list[str]) -> Path:
    """The interpreter of a peer's own environment, for one that cannot run beside flockgraph."""

    def make(folder: Path) -> None:
        conda.install([*conda_specs, "pip"], folder / "env", folder / "downloads")
        pip = [folder / "env" / "bin" / "python", "-m", "pip", "install", *requirements]
        _run(pip, dict(os.environ))

    return kept(name, make) / "env" / "bin" / "python"


def timed(work, *args: object) -> float:
    started = time.perf_counter()
    work(*args)
    return time.perf_counter() - started


def best(work: Callable[[], Any], rounds: int = 2) -> tuple[float, Any]:
    """The shortest of a few runs, and what `work` returned."""
    results = []
    return min(timed(lambda: results.append(work())) for _ in range(rounds)), results[-1]


def report(work: str, peer: str, theirs: float, ours: float, unit: str = "s") -> None:
    print(
        f"| {work} | {peer} | {theirs:.2f} {unit} | {ours:.2f} {unit} | {theirs / ours:.1f}× |",
        flush=True,
    )


def _run(command: list, env: dict[str, str]) -> str:
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout
