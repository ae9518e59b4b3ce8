"""Evidence of whose work a home's Neo4j was doing when it ran out of memory.

Java's crash report names the client's port in each thread that served one. Just before it, Java
runs this module, which notes the ports of the home's own processes while they are still connected.
"""

import json
import re
import shlex
import sys
import time
from contextlib import suppress

import psutil

from app.stack import processes
from app.stack.home import Home, write_private

REPORT, OWN_PORTS = "neo4j-crash.txt", "neo4j-clients.json"
# Older evidence is of an earlier crash.
_FRESH_SECONDS = 60
_SERVING = re.compile(r"\[bolt-\d+ - \S*:(\d+)\]")


def java_options() -> list[str]:
    """Options that make a Neo4j, run in its home's folder, leave this evidence as it crashes."""
    return [
        f"-XX:OnOutOfMemoryError={shlex.quote(sys.executable)} -P -m app.stack.crashes",
        "-XX:+CrashOnOutOfMemoryError",
        "-XX:-CreateCoredumpOnCrash",
        f"-XX:ErrorFile=run/{REPORT}",
    ]


def trim_report(home: Home) -> None:
    """Keep the last report's cause and clients. The rest quotes memory and the environment."""
    with suppress(FileNotFoundError):
        lines = (home.run / REPORT).read_text(errors="replace").splitlines()
        safe_lines = (line for line in lines if line.startswith("#") or _SERVING.search(line))
        write_private(home.run / REPORT, "\n".join(safe_lines))


def is_our_doing(home: Home) -> bool:
    """Whether Neo4j has just run out of memory while serving none but the home's own processes."""
    try:
        clients = json.loads((home.run / OWN_PORTS).read_text())
        report = (home.run / REPORT).read_text(errors="replace")
    except OSError, ValueError:
        return False
    served = set(map(int, _SERVING.findall(report)))
    is_fresh = time.time() - clients["at"] < _FRESH_SECONDS and "OutOfMemory" in report
    return is_fresh and bool(served) and served <= set(clients["ports"])


def _note_own_ports(home: Home) -> None:
    ports, bolt = [], home.port("neo4j")
    for process in processes.scan(home, *processes.CLIENTS):
        with suppress(psutil.Error):
            connections = process.net_connections("tcp")
            ports += [c.laddr.port for c in connections if c.raddr and c.raddr.port == bolt]
    (home.run / REPORT).unlink(missing_ok=True)
    write_private(home.run / OWN_PORTS, json.dumps({"at": time.time(), "ports": ports}))


if __name__ == "__main__":
    _note_own_ports(Home.find())
