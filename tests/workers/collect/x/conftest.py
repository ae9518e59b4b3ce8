import json
import os
import shutil
from contextlib import suppress
from unittest.mock import patch

import pytest
from celery import Celery
from redis import RedisError
from typer.testing import CliRunner

from app.cli import main
from app.stack import processes
from app.stack.home import Home
from graph.state import jobs
from tests.support import Cli, eventually
from tests.workers.collect.x.simulator import Simulator
from tests.workers.collect.x.support import user_token
from workers.collect.x.credentials import shared_redis
from workers.collect.x.vault import Credential, Vault
from workers.operations.collect.status import active


@pytest.fixture
def x():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def inside(cli, x, monkeypatch):
    """This process has the shared home's settings, with the simulator for X and no tokens."""
    for name, value in processes.settings(Home(cli.home, "shared")).items():
        if name.startswith("FLOCKGRAPH_"):
            monkeypatch.setenv(name, value)
    monkeypatch.setenv("FLOCKGRAPH_X_API_URL", x.url)
    shared_redis.cache_clear()
    yield
    shutil.rmtree(cli.home / "store" / "x-tokens", ignore_errors=True)


@pytest.fixture
def add_token(inside, x):
    """Stores an app's token, or that of the user with the given id, and returns it."""

    def add(user=None, **changes):
        fields = json.loads(user_token(x, user)) if user else {}
        fields.setdefault("access_token", x.accounts.app_token())
        id, kind = Vault().name(fields["access_token"]), "user" if user else "app"
        credential = Credential(**{"id": id, "kind": kind, "api_url": x.url} | fields | changes)
        Vault().put(credential)
        return credential

    return add


def collect(*arguments):
    """Run `flockgraph collect` in this process, which spares seconds of imports each time."""
    with patch.dict(os.environ):
        words = ["collect", *map(str, arguments), "--json"]
        done = CliRunner().invoke(main.cli, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


@pytest.fixture
def flockgraph(cli, db, inside):
    """The command, pointed at the simulator. `.collect(…)` returns a collection's result."""
    program = Cli(cli.home)
    program.collect = collect
    yield program
    for job in active(db):
        jobs.cancel(db, job["id"])
    # The next test empties the graph, which must not be written to by then.
    with Celery(broker=os.environ["FLOCKGRAPH_REDIS_URL"], set_as_current=False) as celery:
        collector = celery.control.inspect(pattern="collector*", limit=1, timeout=10)

        def is_idle():
            with suppress(RedisError):  # A pooled connection may be from before a Redis was killed.
                return list((collector.active() or {}).values()) == [[]]

        eventually(is_idle, 120)
