"""Commands on a home that does not run, and starts that must fail at once."""

import json
import os
import socket
import subprocess
import sys

import pytest

from app.stack import processes
from app.stack.home import Home
from tests.support import Cli


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "home", "home")


@pytest.fixture
def run(home):
    yield Cli(home.path)
    assert processes.scan(home, processes.SUPERVISOR, *processes.NAMES) == []


def doctor(run, *options):
    """Run `doctor` without its trial fits, which take most of its time and need no home."""
    script = "import app.cli.main as m, ml.core.trial_fits as t; t.FITS.clear(); m.main()"
    command = [sys.executable, "-c", script, "doctor", *options]
    return subprocess.run(command, env=os.environ | run.env, capture_output=True, text=True)


def test_looking_at_a_new_home_creates_nothing(home, run):
    status = json.loads(run("status", "--json").stdout)
    assert (status["running"], status["counts"], status["models"]) == (False, {}, {})
    assert status["pids"] == dict.fromkeys(processes.NAMES)
    assert "was not running" in run("down").stdout
    checks = json.loads(doctor(run, "--json").stdout)["checks"]
    assert {row["check"]: row["result"] for row in checks}["supervisor"] == "skipped"
    assert not home.path.exists()


def test_a_taken_port_is_named_with_its_cure(home, run):
    home.create()
    with socket.create_server(("127.0.0.1", home.port("neo4j"))):
        message = run.fails("up")
        assert f"holds port {home.port('neo4j')}" in message and "ports.json" in message
        done = doctor(run)
        assert (done.returncode, done.stderr.splitlines()[-1]) == (1, message)


def test_a_stale_pid_file_gets_no_stranger_killed(home, run):
    home.create()
    waits = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(waits, stdin=subprocess.PIPE, cwd=home.path) as stranger:
        for name in (processes.SUPERVISOR, *processes.NAMES):
            (home.run / f"{name}.pid").write_text(str(stranger.pid))
        assert not processes.is_running(home)
        assert "was not running" in run("down").stdout
        assert stranger.poll() is None


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("FLOCKGRAPH_NEO4J_URI", "bolt://127.0.0.1:{}"),
        ("FLOCKGRAPH_REDIS_URL", "redis://:hush@127.0.0.1:{}/0"),
    ],
)
def test_an_unreachable_server_is_one_sentence(run, closed_port, name, address):
    run.env[name] = address.format(closed_port)
    done = run("up", check=False)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "does not answer" in line and name in line and "hush" not in line


def test_a_failed_download_is_one_sentence(run, tmp_path, closed_port):
    proxy = f"http://127.0.0.1:{closed_port}"
    run.env |= {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
    run.env["FLOCKGRAPH_CACHE"] = str(tmp_path / "cache")
    assert "Could not install openjdk-25 from conda-forge" in run.fails("up")


@pytest.mark.parametrize(
    ("name", "value"), [("FLOCKGRAPH_NEO4J_HEAP", "4"), ("FLOCKGRAPH_RETRAIN_INTERVAL", "daily")]
)
def test_a_bad_setting_is_refused_before_anything_starts(run, name, value):
    run.env[name] = value
    assert f"{name} is not valid" in run.fails("up")


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME moves the studies on Linux")
def test_studies_lists_named_homes_and_the_current_folder(tmp_path, home, run):
    named = Home(tmp_path / "flockgraph" / "studies" / "a", "a")
    named.create()
    home.create()
    run.env["XDG_DATA_HOME"] = str(tmp_path)
    rows = json.loads(run("studies", "--json").stdout)
    assert all(row.pop("bytes") > 0 for row in rows)
    assert rows == [
        {"study": "a", "folder": str(named.path), "state": "stopped"},
        {"study": "home", "folder": str(home.path), "state": "stopped"},
    ]
    assert json.loads(run("status", "--study", "a", "--json").stdout)["home"] == str(named.path)


def test_collectors_read_the_settings_of_the_home(home, run, tmp_path, monkeypatch):
    monkeypatch.delenv("FLOCKGRAPH_JETSTREAM_URL")
    home.create()
    stored = {"format": 1, "FLOCKGRAPH_JETSTREAM_URL": "ftp://x", "FLOCKGRAPH_X_POST_PRICE": "2"}
    (home.path / "settings.json").write_text(json.dumps(stored))
    assert "address is not valid" in run.fails("collect", "bluesky")

    shares = tmp_path / "shares.csv"
    shares.write_text("datacenter,worker,sequence,percent_of_tweets\n10,1,0,5\n")
    done = run("collect", "plan", "--coverage", 1, "--shares", shares, "--json")
    plan = json.loads(done.stdout)
    assert plan["cost_per_day"] == 2 * plan["tweets_per_day"]
