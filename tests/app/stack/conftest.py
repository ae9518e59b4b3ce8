import socket

import pytest

from app.stack import processes
from app.stack.home import Home
from tests.support import Cli


@pytest.fixture
def borrowed(cli):
    """Settings for using the shared home's Neo4j and Redis as existing servers."""
    host = processes.settings(Home(cli.home.resolve(), cli.home.name))
    return {
        "FLOCKGRAPH_NEO4J_URI": host["FLOCKGRAPH_NEO4J_URI"].replace("bolt:", "neo4j:"),
        "FLOCKGRAPH_NEO4J_PASSWORD": host["FLOCKGRAPH_NEO4J_PASSWORD"],
        # Another Redis database, so that the two homes' workers take none of each other's jobs.
        "FLOCKGRAPH_REDIS_URL": host["FLOCKGRAPH_REDIS_URL"].removesuffix("/0") + "/1",
    }


@pytest.fixture
def visitor(borrowed, tmp_path, closed_port):
    """Another home on those servers, which runs no process of its own."""
    return Cli(
        tmp_path / "visitor", **borrowed, FLOCKGRAPH_WEB_URL=f"http://127.0.0.1:{closed_port}"
    )


@pytest.fixture
def closed_port():
    """A loopback port that is ours for the test, and where nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def studies(tmp_path, monkeypatch):
    """Keeps named studies out of the user's own data folder."""
    folder = tmp_path / "studies"
    monkeypatch.setattr("app.stack.home._studies", lambda: folder)
    return folder
