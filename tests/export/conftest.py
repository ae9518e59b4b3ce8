import pytest

from graph.writer import write
from tests.export.support import WORLD
from tests.support import empty


@pytest.fixture(scope="module")
def world(server):
    """The shared home holding WORLD, for tests that leave it as it is."""
    empty(server)
    write(server, WORLD)
    return server
