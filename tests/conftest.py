"""One real stack (Neo4j, Redis, worker, beat, gunicorn) serves each of the run's processes."""

import json
import os
from unittest.mock import patch

import httpx
import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from tests.support import Cli

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever of our modules have been imported, so a test's
# examples would depend on the tests before it. It has no setting for that.
patch.object(
    providers, "_get_local_constants", lambda: providers._local_constants, create=True
).start()

# A developer's own servers must never be the ones that the tests empty.
for name in [name for name in os.environ if name.startswith("FLOCKGRAPH_")]:
    if name != "FLOCKGRAPH_CACHE":
        del os.environ[name]
# Nor may a test reach Bluesky, whose hosts are the default. A local stream turns them all off.
os.environ["FLOCKGRAPH_JETSTREAM_URL"] = "ws://127.0.0.1:9"
# Only the tests of text use transformers, and those bring small ones.
os.environ |= {"FLOCKGRAPH_TEXT_ENCODER": "none", "FLOCKGRAPH_TEXT_BERT": "none"}
# Most models here are never asked for anything, so no process loads one ahead of its use.
os.environ["FLOCKGRAPH_WARM_UP"] = "false"
# No server here lives long enough to repay the optimising compiler. Without it Java keeps only
# 48 MB for compiled code, and would compile Neo4j over and over.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
# Each test refills the graph, and Neo4j would plan every statement again for the new sizes.
os.environ["FLOCKGRAPH_NEO4J_CONF"] = json.dumps({"dbms.cypher.min_replan_interval": "1h"})
# Hundreds of commands start, and each would compile the source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# In KiB. A worker that is replaced after each training would import torch again for the next.
os.environ["CELERY_WORKER_MAX_MEMORY_PER_CHILD"] = "2500000"

# These have servers of their own and take longest.
FIRST = ("test_demo_and_schedule", "test_running", "test_upgrade")
# These restart the shared Neo4j, which must then plan every statement again.
LAST = ("test_failures", "test_forget", "test_import")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: (item.path.stem in LAST) - (item.path.stem in FIRST))


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs `flockgraph` in the shared home, whose servers are up."""
    cli = Cli(tmp_path_factory.mktemp("shared") / "home")
    try:
        cli("up")
        yield cli
    finally:
        cli("down")


@pytest.fixture(scope="session")
def server(cli):
    """The shared home's Neo4j, holding whatever the last test left."""
    from graph.core.db import Database
    from graph.core.settings import GraphSettings

    login = json.loads(cli("credentials").stdout)
    db = Database(
        GraphSettings(
            neo4j_uri=login["bolt_url"],
            neo4j_user=login["user"],
            neo4j_password=login["password"],
            snapshot_dir=cli.home / "snapshot",
        )
    )
    # As on an outside server. The homes that tests make for themselves keep Cypher 5.
    db.driver.execute_query("ALTER DATABASE neo4j SET DEFAULT LANGUAGE CYPHER 25")
    yield db
    db.close()


@pytest.fixture
def db(server):
    """The shared home, emptied of data, jobs and models."""
    from tests.support import empty

    empty(server)
    return server


@pytest.fixture(scope="session")
def api(cli):
    """REST clients by role: `api["reader"].post("/query", json=…)`."""
    url = json.loads(cli("status", "--json").stdout)["api_url"]
    clients = {
        role: httpx.Client(
            base_url=f"{url}/api/v1",
            headers={"Authorization": f"Bearer {cli('token', '--role', role).stdout.strip()}"},
            timeout=120,
            trust_env=False,
        )
        for role in ("reader", "writer", "admin")
    }
    yield clients
    for client in clients.values():
        client.close()
