"""A home that uses servers run by someone else: here, the shared home's."""

import json

import pytest

from graph.core import health
from tests.support import Cli


@pytest.fixture
def guest(borrowed, tmp_path):
    guest = Cli(tmp_path / "guest", **borrowed, FLOCKGRAPH_CACHE=str(tmp_path / "cache"))
    yield guest
    guest("down")


@pytest.mark.slow
def test_existing_servers_are_neither_installed_nor_started(guest, tmp_path):
    assert json.loads(guest("up", "--json").stdout)["bolt_url"] == guest.env["FLOCKGRAPH_NEO4J_URI"]
    status = json.loads(guest("status", "--json").stdout)
    assert [name for name, pid in status["pids"].items() if pid] == [
        "worker",
        "collector",
        "beat",
        "web",
    ]
    assert "User" in status["counts"]
    assert not (tmp_path / "cache").exists()
    assert "is running with another FLOCKGRAPH_NEO4J_URI" in Cli(guest.home).fails("credentials")


def test_a_wrong_password_or_database_is_named(guest):
    wrong = Cli(guest.home, **guest.env | {"FLOCKGRAPH_NEO4J_USER": "user_a"})
    assert "refused the login" in wrong.fails("up")
    wrong = Cli(guest.home, **guest.env | {"FLOCKGRAPH_NEO4J_DATABASE": "absent"})
    assert "absent" in wrong.fails("up")


def test_a_server_that_is_too_old_is_refused(server, monkeypatch):
    monkeypatch.setattr(health, "OLDEST", (9999, 1))
    with pytest.raises(health.Unusable, match=r"version 2026\.\d+\.\d+, older than 9999\.1"):
        health.version(server)
