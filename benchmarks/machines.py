"""`backup` and `restore` at a million edges, then the checks of `containerless`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import containerless
from benchmarks.harness import Study, study
from graph.ingest.simulate import simulate, write_tables

COUNTS = "MATCH ()-[r]->() RETURN type(r), count(r), max(r.at) ORDER BY type(r)"


def measure(work: str, where: Study, *args: object) -> None:
    """Print a command's time, and its own share of the processor and of memory."""
    command = [Path(sys.executable).with_name("flockgraph"), *map(str, args)]
    env = {k: v for k, v in os.environ.items() if k == "FLOCKGRAPH_CACHE" or "FLOCKGRAPH" not in k}
    env["FLOCKGRAPH_HOME"] = str(where.folder / "home")
    # A child starts with its parent's peak of memory, so a small process goes between.
    between = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=2); "
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    )
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", between, *command], env=env, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    seconds, (cpu, kib) = time.perf_counter() - started, map(float, done.stdout.split())
    print(f"| {work} | {seconds:.1f} s | {cpu:.1f} s | {kib / 1024:.0f} MiB |", flush=True)


def speed(edges: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        tables, file, users = Path(name, "tables"), Path(name, "file"), edges // 40
        write_tables(simulate(users, 3 * users, 18 * users, 14 * users, seed=7), tables)
        print("| Work | Time | The command's CPU | Its peak memory |\n|---|---|---|---|")
        with study() as source:
            measure("`load`, for comparison", source, "load", tables)
            measure("`backup`", source, "backup", file)
            counts, found = source.run("query", COUNTS), source.json("backup", file)
        with study() as target:
            measure("`restore` to an empty study", target, "restore", file)
            measure("`restore` over itself", target, "restore", file, "--yes")
            assert target.run("query", COUNTS) == counts
    print("\n{nodes:,} nodes and {edges:,} edges take {bytes:,} bytes.".format(**found))


def main() -> None:
    speed()
    containerless.main()
