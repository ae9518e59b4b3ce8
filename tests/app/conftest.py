import json
import shutil

import pytest

from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate, write_tables
from graph.ingest.writer import write
from tests.support import empty


@pytest.fixture(scope="session")
def tables():
    return simulate(users=150, engagements=8_000, seed=2)


@pytest.fixture(scope="session")
def trained():
    """The `card` and the `models` folder of the first training, for later modules to reuse."""
    return {}


@pytest.fixture(scope="module")
def new_card(cli, server, tables, trained, tmp_path_factory):
    """The shared home with a simulated network and an active `graph-gbt`, made as a user would."""
    empty(server)
    folder = tmp_path_factory.mktemp("simulated")
    write_tables(tables, folder)
    cli("load", folder)
    options = ("--model", "graph-gbt", "--set", "rounds=30", "--json")
    trained["card"] = json.loads(cli("train", "engagement", *options).stdout)
    trained["models"] = shutil.copytree(cli.home / "store" / "models", folder / "models")
    return trained["card"]


@pytest.fixture(scope="module")
def card(request, cli, server, tables, trained):
    """The same network and model, without the jobs that made them if they were made before."""
    if not trained:
        return request.getfixturevalue("new_card")
    empty(server)
    write(server, Batch(tables))
    shutil.copytree(trained["models"], cli.home / "store" / "models", dirs_exist_ok=True)
    return trained["card"]
