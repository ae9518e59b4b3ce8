"""Copy a stopped home's graph into new files, and commit them to take the place of the old.

`python -m app.stack.fresh_copy SCRATCH`. The old and the new files each get a Neo4j of their own,
on a port that nobody else knows. The caller ends those that are left, and removes SCRATCH.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from app.stack import exchange, neo4j_server, ports
from app.stack.home import Home
from graph.core import health
from graph.core.db import Database
from graph.core.settings import GraphSettings
from graph.dump.copying import copy


def main(home: Home, scratch: Path) -> None:
    old_root, new_root = home.path / "neo4j", scratch / "new"
    # With the logins and the database's default language, which are kept outside the graph.
    shutil.copytree(old_root / "data", new_root / "data", ignore=shutil.ignore_patterns("neo4j"))
    old_port, new_port, *_ = ports.choose([home.port(name) for name in ports.LISTENERS]).values()
    old_server, source = _start(old_root, scratch / "old-conf", old_port)
    new_server, target = _start(new_root, scratch / "new-conf", new_port)
    health.await_answer(source, lambda: old_server.poll() is None)
    health.await_answer(target, lambda: new_server.poll() is None)
    copy(source, target, scratch)
    target.close()
    old_server.kill()
    old_server.wait()
    new_server.terminate()
    new_server.wait()
    exchange.commit(home, new_root / "data")


def _start(root: Path, conf: Path, port: int) -> tuple[subprocess.Popen, Database]:
    """Start a server on the data in `root`, and return it with a connection to it."""
    neo4j_server.configure(conf, port)
    command, variables = neo4j_server.command(root, conf), neo4j_server.variables(root, conf)
    db = Database(GraphSettings(neo4j_uri=f"bolt://{ports.HOST}:{port}"))
    return subprocess.Popen(command, env=variables), db


if __name__ == "__main__":
    main(Home.find(), Path(sys.argv[1]))
