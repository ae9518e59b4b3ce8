import json
import shutil

import psutil
import pytest

from tests.app.faults.client import Client
from tests.support import empty


@pytest.fixture(scope="module")
def admin(cli, server):
    """A client of the shared home, which holds a simulated network and no model."""
    empty(server)
    shutil.rmtree(cli.home / "store" / "models", ignore_errors=True)
    with Client(cli) as client:
        yield client


@pytest.fixture
def process(cli):
    return lambda name: psutil.Process(int((cli.home / "run" / f"{name}.pid").read_text()))


@pytest.fixture
def token(cli):
    """Makes a token, and returns its id and its header."""

    def make(*options):
        made = json.loads(cli("token", "--json", *options).stdout)
        return made["id"], {"Authorization": f"Bearer {made['token']}"}

    return make
