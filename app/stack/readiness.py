"""Whether a process serves yet, waiting until it does, and saying why it will not."""

import os
import re
import shutil
import time
from contextlib import closing, suppress

import psutil
from filelock import FileLock

from app.stack import environment, ports, processes
from app.stack.home import Home
from app.stack.settings import MIB
from graph.db import Database
from graph.errors import Problem, Unavailable
from graph.health import lasting_fault
from graph.migrate import migrate

TITLES = {
    "neo4j": "Neo4j",
    "redis": "Redis",
    "worker": "The worker",
    "beat": "The scheduler",
    "web": "The web server",
}
# Seconds. After a crash, Neo4j replays its transaction log before it answers.
START_LIMIT = 600
# A process that stays away this long has crashed so often that supervisord is pausing.
ABSENCE_LIMIT = 30
# A killed server holds its port a moment longer than it can be recognised.
PORT_LIMIT = 2
LEAST_DISK = 100 * MIB


def apply_migrations(home: Home, db: Database) -> None:
    with FileLock(home.run / "migrate.lock"):
        migrate(db)


def is_ready(home: Home, db: Database, name: str) -> bool:
    """Whether the home's own process `name` serves. Raises if Neo4j runs but never will."""
    process = processes.find(home, name)
    if not process:
        return False
    if name == "neo4j":
        return _neo4j_answers(home, db)
    if name == "redis":
        return redis_fault() is None
    if name == "web":
        return web_answers(home)
    return processes.recorded_pid(home, f"{name}-ready") == process.pid


def wait(home: Home, db: Database, name: str) -> None:
    began = seen = port_was_ours = time.monotonic()
    earlier = processes.recorded_pid(home, name)
    ended: set[int | None] = set()
    while not is_ready(home, db, name):
        now = time.monotonic()
        pid = processes.recorded_pid(home, name)
        if processes.find(home, name):
            seen = port_was_ours = now
        else:
            ended.add(pid)
            if not port_is_taken(home, name):
                port_was_ours = now
        if now - port_was_ours > PORT_LIMIT:
            raise taken_port(home, name)
        # One end may be somebody's `kill`; a second one is a fault.
        if len(ended - {None, earlier, pid if seen == now else None}) > 1:
            raise _cannot_start(home, name, _last_words(home, name))
        if now - seen > ABSENCE_LIMIT or not processes.find(home, processes.SUPERVISOR):
            raise _cannot_start(home, name, _last_words(home, name))
        if now - began > START_LIMIT:
            raise _cannot_start(home, name, f"no answer in {START_LIMIT // 60} minutes")
        time.sleep(0.1)


def port_is_taken(home: Home, name: str) -> bool:
    """Whether a program that is not ours holds the port of `name`."""
    if name not in ports.LISTENERS or ports.is_free(port := home.port(name)):
        return False
    for process in processes.scan(home, name):
        with suppress(psutil.Error):
            if any(link.laddr.port == port for link in process.net_connections("tcp")):
                return False
    return True


def taken_port(home: Home, name: str) -> Unavailable:
    return Unavailable(
        f"{TITLES[name]} cannot start because another program holds port {home.port(name)}; "
        f"stop that program, or run `flockgraph down` and change the port in "
        f"{home.path / 'ports.json'}."
    )


def require_disk(home: Home) -> None:
    free = shutil.disk_usage(home.path).free
    if free < LEAST_DISK:
        raise Unavailable(
            f"The servers cannot run because the disk of {home.path} is full "
            f"({free // MIB} MiB left); free some space and try again."
        )


def redis_fault() -> str | None:
    """A sentence on why the Redis in use does not answer, or None if it does."""
    import redis

    variable = environment.ADDRESSES["redis"]
    try:
        client = redis.Redis.from_url(
            os.environ[variable], socket_connect_timeout=5, socket_timeout=5
        )
        with client:
            client.ping()
    except ValueError:
        return f"{variable} is not a Redis address; write it like redis://:PASSWORD@HOST:6379/0."
    except redis.AuthenticationError:
        return f"Redis refused the login; check the password in {variable}."
    except redis.RedisError:
        return f"The Redis that {variable} names does not answer; start it or correct the address."
    return None


def web_answers(home: Home) -> bool:
    from http.client import HTTPConnection, HTTPException

    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection(ports.HOST, home.port("web"), timeout=5)) as connection,
    ):
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    return False


def _neo4j_answers(home: Home, db: Database) -> bool:
    try:
        apply_migrations(home, db)
    except Unavailable as error:
        if fault := lasting_fault(db, error):
            raise _cannot_start(home, "neo4j", fault) from error
        return False
    return True


def _cannot_start(home: Home, name: str, reason: str) -> Problem:
    require_disk(home)
    return Unavailable(
        f"{TITLES[name]} cannot start ({reason.rstrip('.')}); "
        f"read {home.log(name)}, remove the cause and try again."
    )


def _last_words(home: Home, name: str) -> str:
    """The last line of the log that reports an error."""
    lines = home.log(name).read_text(errors="replace").splitlines()[-200:]
    errors = [line for line in lines if re.search("error|exception|fail", line, re.IGNORECASE)]
    return errors[-1].strip()[:300] if errors else "it keeps ending"
