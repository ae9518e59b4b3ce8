"""What supervisord runs for each process: clear the way, then become the real server.

`python -m app.stack.launch NAME`, inside the home, on the first start and after every crash.
"""

import os
import sys
import time

from app.stack import neo4j_server, ports, processes, tools
from app.stack.home import Home, write_private
from app.startup_time import skip_array_libraries
from graph.errors import Problem, Unavailable

PYTHON = (sys.executable, "-P", "-m")
CELERY = (*PYTHON, "celery", "-A", "workers.app")


def launch(home: Home, name: str) -> None:
    # A killed gunicorn or Celery leaves its pool behind, holding the port or taking jobs.
    processes.end(processes.scan(home, name), patience=0)
    if name in ports.LISTENERS:
        _await_port(home.port(name))
    if name in ("worker", "collector", "web"):
        _await_schema(home)
    write_private(home.run / f"{name}.pid", str(os.getpid()))
    command = _command(home, name)
    os.execv(command[0], command)


def _command(home: Home, name: str) -> list[str]:
    if name == "neo4j":
        return neo4j_server.prepare(home)
    if name == "redis":
        return _redis(home)
    if name == "web":
        return [
            *(*PYTHON, "gunicorn", "--config", "python:app.api.gunicorn"),
            *("--bind", f"{ports.HOST}:{home.port(name)}"),
            "--no-control-socket",  # All homes of a user would share it.
            "app.api.factory:create_app()",
        ]
    # Celery writes this file once it has imported our code, which is the sign of being ready.
    ready = f"run/{name}-ready.pid"
    (home.path / ready).unlink(missing_ok=True)
    worker = f"worker --hostname {name}@%h --without-gossip --without-mingle --without-heartbeat"
    options = {
        "worker": f"{worker} --queues celery --concurrency 2",
        "collector": f"{worker} --queues collect --pool threads --concurrency 16",
        "beat": "beat --schedule run/beat",
    }[name]
    return [*CELERY, *options.split(), "--pidfile", ready, "--loglevel", "INFO"]


def _redis(home: Home) -> list[str]:
    lines = (
        f"bind {ports.HOST}",
        f"port {home.port('redis')}",
        f"requirepass {home.password('redis')}",
        'save ""',
        "set-proc-title no",  # A title overwrites the environment, and with it our mark.
        "locale-collate C",  # Redis will not start in a locale that the machine lacks.
    )
    write_private(home.run / "redis.conf", "\n".join(lines))
    return [str(tools.folder("redis") / "bin" / "redis-server"), "run/redis.conf"]


def _await_port(port: int) -> None:
    if not ports.is_free(port):
        print(f"Waiting for port {port}, which another program holds.", flush=True)
    while not ports.is_free(port):
        time.sleep(0.5)


def _await_schema(home: Home) -> None:
    from app.stack.probes import Broken, apply_migrations
    from graph.db import Database

    db = Database()
    print("Waiting for Neo4j and its migrations.", flush=True)
    while True:
        try:
            apply_migrations(home, db)
            return db.close()
        except Broken:
            raise  # Retrying a wrong password at this pace would lock the account.
        except Unavailable:
            time.sleep(0.5)


if __name__ == "__main__":
    skip_array_libraries()
    try:
        launch(Home.find(), sys.argv[1])
    except Problem as error:
        sys.exit(f"Error: {error}")
