import json
import shutil

import pytest

from graph.ingest.simulate import simulate, write_tables
from tests.support import empty


@pytest.fixture(scope="session")
def tables():
    return simulate(users=150, engagements=8_000, seed=2)


@pytest.fixture(scope="module")
def card(cli, server, tables, tmp_path_factory):
    """The shared home with a simulated network and an active `graph-gbt`, made as a user would."""
    empty(server)
    shutil.rmtree(cli.home / "store" / "models", ignore_errors=True)
    folder = tmp_path_factory.mktemp("simulated")
    write_tables(tables, folder)
    cli("load", folder)
    options = ("--model", "graph-gbt", "--set", "rounds=30", "--json")
    return json.loads(cli("train", "engagement", *options).stdout)
