"""Give a home's Neo4j new files that hold the graph and nothing that was deleted from it.

Neo4j only marks deleted records as free, and its logs and indexes keep them too. A request is a
file in the home. Neo4j's launcher sees it and copies the graph before it opens the server's port,
so no write can fall between the copy and the exchange, and an interrupted copy starts again.
"""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from app.stack import environment, exchange, processes, supervisor
from app.stack.home import Home, write_private
from graph.core.errors import Unavailable
lazy from graph.core import health
lazy from graph.core.db import Database


def request(home: Home) -> bool:
    """Restart Neo4j on new files, and return once it serves. False if it is not the home's own."""
    if not environment.is_local(home, "neo4j"):
        return False
    with FileLock(home.run / "rebuild.lock"), closing(Database()) as db:
        write_private(_request(home), "")
        processes.end(processes.scan(home, "neo4j"), supervisor.GRACE["neo4j"])
        wait(home)
        if is_asked(home):
            raise Unavailable("The study was stopped; its next start rebuilds Neo4j's files.")
        health.await_answer(db)
        if _failure(home).exists():
            raise Unavailable(
                "The ids are gone from the graph, but Neo4j's files could not be rebuilt without "
                "them; read the study's rebuild.log, make room for a second copy of the graph, "
                "and run `flockgraph forget --deleted`."
            )
    return True


def is_asked(home: Home) -> bool:
    return _request(home).exists()


def wait(home: Home) -> None:
    """Return once no rebuild is under way."""
    while is_asked(home) and processes.is_running(home):
        time.sleep(0.1)


def run_if_asked(home: Home) -> None:
    """Do a requested rebuild before Neo4j starts. After a failure, it keeps its old files."""
    if not is_asked(home):
        return
    scratch = home.path / "neo4j" / "rebuilding"
    shutil.rmtree(scratch, ignore_errors=True)
    exchange.clear(home)
    _failure(home).unlink(missing_ok=True)
    with home.log("rebuild").open("wb") as log:
        command = [sys.executable, "-P", "-m", "app.stack.fresh_copy", str(scratch)]
        failed = subprocess.call(command, stdout=log, stderr=log)
    processes.end(processes.scan(home, "neo4j"), patience=0)  # The servers that it started.
    shutil.rmtree(scratch, ignore_errors=True)
    if failed:
        _request(home).replace(_failure(home))
        return
    exchange.complete(home)
    # An error there can quote the values of a statement.
    shutil.rmtree(home.path / "neo4j" / "logs", ignore_errors=True)
    _request(home).unlink()


def _request(home: Home) -> Path:
    return home.path / "neo4j" / "rebuild.asked"


def _failure(home: Home) -> Path:
    return home.path / "neo4j" / "rebuild.failed"
