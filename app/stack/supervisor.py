"""Start and stop the supervisord that keeps a home's processes running.

It has no control socket, whose path would limit the home's: signals and pid files do the same.
"""

import shlex
import subprocess
import sys
import time

from filelock import FileLock

from app.stack import environment, processes
from app.stack.home import Home, write_private
from app.stack.settings import StackSettings
from graph.core.errors import Unavailable

# Seconds from being asked to end to being killed. Neo4j first writes its changed pages.
GRACE = {"neo4j": 120, "redis": 10, "worker": 10, "collector": 10, "beat": 10, "web": 10}

# Paths are relative to the home, which spares them supervisord's quoting and expansion.
HEADER = """\
[supervisord]
logfile=logs/supervisor.log
logfile_maxbytes=10MB
logfile_backups=3
pidfile=run/supervisor.pid
childlogdir=logs
umask=077
"""
# A process that ends within `startsecs` waits a second longer each time, but is never given up.
PROGRAM = """
[program:{name}]
command=%(ENV_SUPERVISED_PYTHON)s -P -m app.stack.launch {name}
autorestart=true
startsecs=10
startretries=1000000
stopasgroup=true
stopwaitsecs={grace}
redirect_stderr=true
stdout_logfile=logs/{name}.log
stdout_logfile_maxbytes=10MB
stdout_logfile_backups=3
priority=1
"""
# These stop together, and before the servers that they use.
CLIENTS = """
[group:clients]
programs=worker,collector,beat,web
priority=2
"""


def lock(home: Home) -> FileLock:
    """Held by whoever starts or stops the home."""
    return FileLock(home.run / "start.lock")


def start(home: Home, names: list[str]) -> None:
    home.path.chmod(0o700)  # A copy or a restore may have opened it.
    programs = "".join(PROGRAM.format(name=name, grace=GRACE[name]) for name in names)
    write_private(home.run / "supervisor.conf", HEADER + programs + CLIENTS)
    # Each process reads the rest from the home as it starts.
    variables = environment.overrides(home) | {
        processes.HOME_MARK: str(home.path),
        processes.NAME_MARK: processes.SUPERVISOR,
        "SUPERVISED_PYTHON": shlex.quote(sys.executable),
        "FLOCKGRAPH_HOME": str(home.path),
        "FLOCKGRAPH_CACHE": str(StackSettings().cache),
        "SPT_NOENV": "1",  # Keeps setproctitle, if installed, from overwriting the marks.
    }
    log = home.log(processes.SUPERVISOR)
    with log.open("ab") as output:
        # This returns once supervisord has forked into the background.
        failed = subprocess.call(
            [sys.executable, "-P", "-m", "supervisor.supervisord", "-c", "run/supervisor.conf"],
            cwd=home.path,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            umask=0o077,
        )
    deadline = time.monotonic() + 30
    while not processes.is_running(home):
        if failed or time.monotonic() > deadline:
            raise Unavailable(f"The process supervisor did not start; read {log}.")
        time.sleep(0.02)


def stop(home: Home) -> bool:
    """End everything that runs in the home, and return whether anything did."""
    supervisors = processes.scan(home, processes.SUPERVISOR)
    processes.end(supervisors, patience=sum(GRACE.values()))
    # What is left lost its parent, to a `kill -9` for example.
    orphans = False
    for name in reversed(processes.NAMES):
        while survivors := processes.scan(home, name):
            orphans = True
            processes.end(survivors, GRACE[name])
    for file in home.run.glob("*.pid"):
        file.unlink()
    return bool(supervisors) or orphans
