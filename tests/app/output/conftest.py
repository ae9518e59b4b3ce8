import pytest

from graph.ingest.writer import write
from tests.app.output.support import WORLD
from tests.support import empty


@pytest.fixture(scope="module")
def world(server):
    """The shared home holding WORLD, for tests that leave it as it is."""
    empty(server)
    write(server, WORLD)
    return server
