"""What commands call to reach a study's servers."""

import sys

from filelock import FileLock

from app.stack import environment, processes, readiness, supervisor, tools
from app.stack.home import Home
from graph.db import Database
from graph.errors import Unavailable


def configure() -> Home:
    """Put the home's `FLOCKGRAPH_*` settings into `os.environ`. Starts nothing."""
    home = Home.find()
    home.create()
    environment.export(home)
    return home


def api_url() -> str:
    """Where the home's web server listens, without `/api/v1`."""
    return environment.api_url(configure())


def connect(*also: str) -> Database:
    """Return the migrated database, once it and the processes in `also` serve.

    A stopped home starts as a whole, but only those are waited for.
    """
    home = configure()
    db = Database()
    local = environment.local_processes(home)
    if "neo4j" not in local:
        readiness.apply_migrations(home, db)
    if "redis" in also and "redis" not in local and (fault := readiness.redis_fault()):
        raise Unavailable(fault)
    wanted = [name for name in local if name == "neo4j" or name in also]
    running = processes.find(home, processes.SUPERVISOR)
    if not (running and all(readiness.is_ready(home, db, name) for name in wanted)):
        tools.install(tools.needed(local))
        with _lock(home):
            _bring_up(home, db, local, wanted)
    return db


def down(home: Home) -> bool:
    """Stop the home's processes and return whether any ran."""
    if not home.run.is_dir():  # The folder may have been deleted under them.
        return supervisor.stop(home)
    with _lock(home):
        return supervisor.stop(home)


def _bring_up(home: Home, db: Database, local: list[str], wanted: list[str]) -> None:
    fresh = not processes.find(home, processes.SUPERVISOR)
    if fresh:
        supervisor.stop(home)
        readiness.require_disk(home)
        for name in wanted:
            if readiness.port_is_taken(home, name):
                raise readiness.taken_port(home, name)
        print(f"Starting the servers of the study {home.name}.", file=sys.stderr)
        supervisor.start(home, local)
    environment.require_agreement(home)  # Another command may have been first.
    try:
        for name in wanted:
            readiness.wait(home, db, name)
    except Unavailable:
        if fresh:
            supervisor.stop(home)
        raise


def _lock(home: Home) -> FileLock:
    return FileLock(home.run / "start.lock")
