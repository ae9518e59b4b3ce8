import pytest

from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from tests.graphs import snapshot_of
from tests.support import empty


@pytest.fixture(scope="session")
def tables():
    return simulate(users=400, engagements=3000, follows=3000, impressions=False, seed=2)


@pytest.fixture(scope="session")
def graph(server, tables):
    """A simulated network with labelled rings of bots."""
    empty(server)
    write(server, Batch(tables))
    return snapshot_of(server)
