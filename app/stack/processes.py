"""Recognise a home's processes.

A pid file is only a hint, since pids are reused. The proof is a mark in the process's environment,
which its own children inherit.
"""

import os
import time
from contextlib import suppress

import psutil

from app.stack.home import Home
from graph.core.errors import Unavailable

NAMES = ("neo4j", "redis", "worker", "collector", "beat", "web")
CLIENTS = NAMES[2:]
SUPERVISOR = "supervisor"

HOME_MARK = "SUPERVISED_FLOCKGRAPH_HOME"
# supervisord sets this for each of its children.
NAME_MARK = "SUPERVISOR_PROCESS_NAME"


def recorded_pid(home: Home, name: str) -> int | None:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return max(int((home.run / f"{name}.pid").read_text()), 0) or None
    return None


def find(home: Home, name: str) -> psutil.Process | None:
    """The live process `name` of this home."""
    if pid := recorded_pid(home, name):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if _name(home, process) == name:
                return process
    return None


def is_running(home: Home) -> bool:
    return find(home, SUPERVISOR) is not None


def pids(home: Home) -> dict[str, int | None]:
    return {name: process.pid if (process := find(home, name)) else None for name in NAMES}


def settings(home: Home) -> dict[str, str]:
    """The environment that the home is running with; empty if it is stopped."""
    supervisor = find(home, SUPERVISOR)
    return home.settings() | _environment(supervisor) if supervisor else {}


def scan(home: Home, *names: str) -> list[psutil.Process]:
    """Every other process that descends from one of `names`, orphans included."""
    return [
        process
        for process in psutil.process_iter()
        if process.pid != os.getpid() and _name(home, process) in names
    ]


def end(targets: list[psutil.Process], patience: float) -> None:
    """Ask the processes to end, kill them after `patience` seconds, and wait until they have."""
    for signal, seconds in ((psutil.Process.terminate, patience), (psutil.Process.kill, 30)):
        for process in targets:
            with suppress(psutil.NoSuchProcess):  # psutil also raises it for a reused pid.
                signal(process)
        deadline = time.monotonic() + seconds
        while (targets := list(filter(_is_alive, targets))) and time.monotonic() < deadline:
            time.sleep(0.05)
    if targets:
        raise Unavailable(
            f"Process {targets[0].pid} does not end even when killed; "
            "check that the disk of the home answers, then run `flockgraph down` again."
        )


def _is_alive(process: psutil.Process) -> bool:
    # psutil.wait_procs would wait for zombies, which a container's first process may never reap.
    with suppress(psutil.NoSuchProcess):
        if process.is_running():
            # On Linux, a process shows as a zombie while its last threads still hold its ports.
            is_zombie = process.status() == psutil.STATUS_ZOMBIE
            return not is_zombie or (psutil.LINUX and process.num_threads() > 1)
    return False


def _name(home: Home, process: psutil.Process) -> str | None:
    environment = _environment(process)
    return environment.get(NAME_MARK) if environment.get(HOME_MARK) == str(home.path) else None


def _environment(process: psutil.Process) -> dict[str, str]:
    with suppress(psutil.Error, OSError):
        return process.environ()
    return {}
