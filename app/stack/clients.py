"""Start the processes that use the servers: under the supervisor, or alone in the foreground."""

import os
import sys
import time
from typing import NoReturn

from app.stack import environment, ports, processes, servers
from app.stack.home import Home
from graph.core.errors import Problem, Unavailable
lazy from app.stack import probes
lazy from app.stack.probes import Broken, apply_migrations
lazy from graph.core.db import Database
lazy from graph.core.migrate import Restoring
lazy from workers.runtime.settings import WorkerSettings

PYTHON = (sys.executable, "-P", "-m")
# Each worker's queue and pool, and how many jobs it does at a time.
WORKERS = {"worker": ("celery", "prefork", 2), "collector": ("collect", "threads", 16)}


def command(home: Home, name: str, jobs: int | None = None, bind: str | None = None) -> list[str]:
    """The command line of "web", "beat", "worker" or "collector", to run in the home's folder."""
    if name == "web":
        return [
            *(*PYTHON, "gunicorn", "--config", "python:app.web.gunicorn"),
            *("--bind", bind or f"{ports.HOST}:{home.port(name)}"),
            "--no-control-socket",  # All homes of a user would share it.
            "app.web.factory:create_app()",
        ]
    options = "beat --schedule run/beat"
    if name in WORKERS:
        queue, pool, default_jobs = WORKERS[name]
        # A job counts the workers by their names before it shares its work out.
        options = (
            f"worker --hostname {name}-{os.getpid()}@%h --queues {queue} --pool {pool} "
            f"--concurrency {jobs or default_jobs} --include app.stack.worker_hooks "
            "--without-gossip --without-mingle --without-heartbeat"
        )
    return [*PYTHON, "celery", *f"--quiet -A workers.app {options} --loglevel INFO".split()]


def await_graph(home: Home, *, needed: bool) -> None:
    """Wait for Neo4j, if it is `needed`, and for any restore. Then take the home's settings."""
    db, before = Database(), home.settings()
    print("Waiting for Neo4j, its migrations and any restore.", file=sys.stderr, flush=True)
    while True:
        try:
            apply_migrations(home, db)
            break
        except Broken:
            raise  # Retrying a wrong password at this pace would lock the account.
        except Unavailable:
            if not needed:
                break
        except Restoring:
            pass
        time.sleep(0.5)
    db.close()
    environment.fill_in(home, before)


def become(name: str, jobs: int | None = None, bind: str | None = None) -> NoReturn:
    """Turn this command into one process of a study whose servers are running."""
    # With a store of its own, a worker would keep its models where nobody finds them.
    shared = (*environment.ADDRESSES.values(), "FLOCKGRAPH_STORE")
    lacking = [variable for variable in shared if not os.environ.get(variable)]
    if lacking and not processes.is_running(Home.find()):
        raise Problem(
            f"This process joins a study that runs elsewhere; set {', '.join(lacking)} "
            "as that study has them."
        )
    home = servers.configure()
    WorkerSettings()
    probes.require_store()
    # While the servers are down, a web server can still predict from its snapshot.
    db = Database()
    if needed := name != "web" or not (db.settings.snapshot_dir / "CURRENT").exists():
        probes.require_neo4j(home, db)
        probes.require_redis()
    await_graph(home, needed=needed)
    os.environ["FLOCKGRAPH_HOME"] = str(home.path)
    os.chdir(home.path)
    os.umask(0o077)
    os.execv(sys.executable, command(home, name, jobs, bind))
