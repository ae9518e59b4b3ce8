"""Bring a home to the point where it serves, or say why it will not."""

import re
import sys
import time
from collections.abc import Collection

from app.stack import environment, exchange, probes, processes, rebuild, supervisor, tools
from app.stack.home import Home
from graph.core.db import Database
from graph.core.errors import Unavailable
lazy from workers.runtime.settings import WorkerSettings

# Seconds. After a crash, Neo4j replays its transaction log before it answers.
START_LIMIT = 600
# A process that stays away this long has crashed so often that supervisord is pausing.
ABSENCE_LIMIT = 30
# A killed server holds its port a moment longer than it can be recognised.
PORT_LIMIT = 2


def ensure(home: Home, db: Database, names: Collection[str]) -> None:
    """Return once the processes in `names` serve, starting the home if it is stopped."""
    _upgrade(home)
    exchange.clear(home)
    local = environment.local_processes(home)
    if "redis" in names and "redis" not in local:
        probes.require_redis()
    if "neo4j" not in local:
        probes.require_neo4j(home, db)
        probes.apply_migrations(home, db)
    wanted = [name for name in local if name in names]
    if not local:
        return
    if processes.is_running(home) and all(_is_ready(home, db, name) for name in wanted):
        return
    probes.require_platform()
    tools.install(tools.needed(local))
    with supervisor.lock(home):
        fresh = not processes.is_running(home)
        if fresh:
            _start(home, local, wanted)
        environment.require_agreement(home)  # Another command may have been first.
        try:
            for name in wanted:
                _wait(home, db, name, fresh)
        except Unavailable:
            if fresh:  # Leave the home as it was found, so that the next try is a clean one.
                supervisor.stop(home)
            raise


def _upgrade(home: Home) -> None:
    """Stop what an earlier version left running. Neo4j upgrades its own store as it starts."""
    if home.is_outdated:
        with supervisor.lock(home):
            if home.is_outdated:  # Another command may have been first.
                print(f"Upgrading the study {home.name}.", file=sys.stderr)
                supervisor.stop(home)
                home.mark_current()


def _start(home: Home, local: list[str], wanted: list[str]) -> None:
    # A bad value gets its own message here; in the worker it would only be a crash.
    WorkerSettings()
    supervisor.stop(home)  # A killed supervisor leaves its children running.
    probes.require_disk(home.path)
    probes.require_store()
    for name in wanted:
        probes.require_port(home, name)
    print(f"Starting the servers of the study {home.name}.", file=sys.stderr)
    supervisor.start(home, local)


def _is_ready(home: Home, db: Database, name: str) -> bool:
    if not processes.find(home, name):
        return False
    if name != "neo4j":
        return probes.serves(home, name)
    try:
        probes.apply_migrations(home, db)
    except probes.Broken:
        raise
    except Unavailable:
        return False
    return True


def _wait(home: Home, db: Database, name: str, fresh: bool) -> None:
    """Wait until the process serves, or raise why not. `fresh` says that we started the home."""
    began = last_seen = time.monotonic()
    earlier = None if fresh else processes.recorded_pid(home, name)
    announced = fresh
    ended: set[int | None] = set()
    while not _is_ready(home, db, name):
        now = time.monotonic()
        pid = processes.recorded_pid(home, name)
        if processes.find(home, name):
            last_seen = now
            ended.discard(pid)  # A process cannot be recognised in the instant of its exec.
        else:
            ended.add(pid)
        if now - last_seen > PORT_LIMIT:
            probes.require_port(home, name)
        if not announced:
            announced = True
            print(f"{probes.TITLES[name]} is starting; waiting for it.", file=sys.stderr)
        # One end may be somebody's `kill`; a second one is a fault.
        crashing = len(ended - {None, earlier}) > 1 or now - last_seen > ABSENCE_LIMIT
        if crashing or not processes.is_running(home):
            probes.require_disk(home.path)
            raise probes.broken(home, name, _last_error(home, name))
        if rebuild.is_asked(home):  # It takes as long as the graph is large.
            began = now
        if now - began > START_LIMIT:
            raise probes.broken(home, name, f"no answer in {START_LIMIT // 60} minutes")
        time.sleep(0.1)


def _last_error(home: Home, name: str) -> str:
    """The log's last line that names an exception, in Python's or Java's way."""
    log = home.log(name)
    tail = log.read_bytes()[-50_000:].decode(errors="replace") if log.exists() else ""
    errors = re.findall(r"^(?:Caused by: )?[\w.]*?(\w*(?:Error|Exception)\b.*)", tail, re.MULTILINE)
    return errors[-1].strip()[:300].rstrip(".") if errors else "it keeps ending"
