"""What supervisord runs for each process: end its leftovers, wait until it can start, exec it.

`python -m app.stack.launch NAME`, inside the home, on the first start and after every crash.
"""

import os
import sys
import time

from app.stack import clients, environment, neo4j_server, ports, processes, rebuild, tools
from app.stack.home import Home, write_private
from app.startup_time import skip_array_libraries
from graph.core.errors import Problem

# Jobs give way to requests.
_NICENESS = 5


def launch(home: Home, name: str) -> None:
    environment.fill_in(home)
    # A killed gunicorn or Celery leaves its pool behind, holding the port or taking jobs.
    processes.end(processes.scan(home, name), patience=0)
    if name in ports.LISTENERS:
        _await_port(home.port(name))
    if name in processes.CLIENTS:
        # A web server that comes back while Neo4j is down can still predict from the snapshot.
        clients.await_graph(home, needed=name != "web" or not processes.recorded_pid(home, name))
    write_private(home.run / f"{name}.pid", str(os.getpid()))
    command = _command(home, name)
    os.execv(command[0], command)


def _command(home: Home, name: str) -> list[str]:
    if name == "neo4j":
        command = neo4j_server.prepare(home)
        rebuild.run_if_asked(home)
        return command
    if name == "redis":
        return _redis(home)
    if name == "web":
        return clients.command(home, name)
    os.nice(_NICENESS)
    # Celery writes this file once it has imported our code, which is the sign of being ready.
    ready = f"run/{name}-ready.pid"
    (home.path / ready).unlink(missing_ok=True)
    return [*clients.command(home, name), "--pidfile", ready]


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


if __name__ == "__main__":
    skip_array_libraries()
    try:
        launch(Home.find(), sys.argv[1])
    except Problem as error:
        sys.exit(f"Error: {error}")
