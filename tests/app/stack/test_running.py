"""One awkward home, beside the shared one, through crashes, stops and damage."""

import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import psutil
import pytest

from app.stack import ports, probes, processes
from app.stack.home import Home
from tests.support import Cli, eventually

pytestmark = pytest.mark.slow

RELATIVE = "my étude 100%s/" + "long" * 30
EVERYTHING = (processes.SUPERVISOR, *processes.NAMES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The user's own folder, with code that would shadow ours."""
    folder = tmp_path_factory.mktemp("user")
    for name in ("app", "graph", "workers", "celery"):
        (folder / f"{name}.py").write_text("raise SystemExit('shadowed')")
    return folder


@pytest.fixture(scope="module")
def home(folder):
    return Home(folder / RELATIVE, "long" * 30)


@pytest.fixture(scope="module")
def run(folder):
    cli = Cli(RELATIVE, FLOCKGRAPH_NEO4J_HEAP="600MiB", FLOCKGRAPH_RETRAIN_INTERVAL="25h")
    run = partial(cli, cwd=folder)
    try:
        with ThreadPoolExecutor() as pool:
            starts = list(pool.map(run, ("credentials", "up")))
        assert sum("Starting the servers" in done.stderr for done in starts) == 1
        run("up")
        yield run
    finally:
        run("down")


def status(run):
    return json.loads(run("status", "--json").stdout)


def is_healthy(home):
    url = f"http://127.0.0.1:{home.port('web')}/healthz"
    return httpx.get(url, trust_env=False).status_code == 200


def test_two_homes_run_side_by_side(run, home, cli):
    ours, other = status(run), status(cli)
    assert ours["running"] and other["running"] and is_healthy(home)
    assert ours["api_url"] != other["api_url"] and ours["bolt_url"] != other["bolt_url"]
    pids = {*ours["pids"].values(), *other["pids"].values()} - {None}
    assert len(pids) == 2 * len(processes.NAMES)
    assert ours["counts"]["User"] == 0
    assert "Neo4jCommunity" in " ".join(psutil.Process(ours["pids"]["neo4j"]).cmdline())


def test_doctor_finds_nothing_wrong(run):
    report = json.loads(run("doctor", "--json").stdout)
    assert report["ok"]
    assert {row["result"] for row in report["checks"]} == {"ok"}


def test_processes_get_the_settings_and_listen_on_loopback_only(run, home):
    everything = processes.scan(home, *EVERYTHING)
    assert {process.cwd() for process in everything} == {str(home.path)}
    assert "-Xmx600m" in processes.find(home, "neo4j").cmdline()
    assert "min_replan_interval=1h" in (home.path / "neo4j" / "conf" / "neo4j.conf").read_text()
    assert processes.find(home, "beat").environ()["FLOCKGRAPH_RETRAIN_INTERVAL"] == "25h"
    listening = {
        (link.laddr.ip.removeprefix("::ffff:"), link.laddr.port)
        for process in everything
        for link in process.net_connections()
        if link.status == psutil.CONN_LISTEN
    }
    assert listening == {("127.0.0.1", home.port(name)) for name in ports.LISTENERS}


def test_secrets_are_only_in_private_files(run, home):
    arguments = str([process.cmdline() for process in processes.scan(home, *EVERYTHING)])
    for server in ("neo4j", "redis", "key"):
        secret = home.password(server)
        assert secret not in arguments
        for file in filter(lambda file: file.is_file(), home.path.rglob("*")):
            if secret.encode() in file.read_bytes():
                assert file.name in ("secrets.json", "redis.conf")
                assert stat.S_IMODE(file.stat().st_mode) == 0o600
    run("token")
    stored = [file for file in (home.path / "store").rglob("*") if file.is_file()]
    assert {stat.S_IMODE(file.stat().st_mode) for file in stored} == {0o600}


def test_naming_another_server_while_running_is_refused(run, home, closed_port):
    other = Cli(home.path, FLOCKGRAPH_NEO4J_URI=f"bolt://127.0.0.1:{closed_port}")
    assert "is running with another FLOCKGRAPH_NEO4J_URI" in other.fails("credentials")


def test_a_second_up_changes_nothing_and_says_so(run, home):
    before = processes.pids(home)
    done = Cli(home.path, FLOCKGRAPH_NEO4J_HEAP="700MiB")("up", "--json")
    assert json.loads(done.stdout)["api_url"] == f"http://127.0.0.1:{home.port('web')}"
    assert "FLOCKGRAPH_NEO4J_HEAP takes effect after `flockgraph down`" in done.stderr
    assert processes.pids(home) == before


def test_the_web_server_comes_back_while_neo4j_is_down(run, home):
    conf = home.path / "neo4j" / "conf"
    shutil.rmtree(conf)  # Each start writes it anew, and fails while a file is in the way.
    conf.touch()
    try:
        processes.end([processes.find(home, name) for name in ("neo4j", "web")], patience=0)
        eventually(lambda: probes.serves(home, "web"), 200)
        # Neo4j's process is no sign, since each failing start has one for a moment.
        assert ports.is_free(home.port("neo4j"))
    finally:
        conf.unlink()
    eventually(lambda: not ports.is_free(home.port("neo4j")), 200)
    run("up")


def test_killed_servers_come_back_and_leave_no_pool_behind(run, home):
    killed = [processes.find(home, name) for name in processes.NAMES]
    pools = [child for process in killed for child in process.children()]
    assert pools
    for process in killed:
        process.kill()
    eventually(lambda: not any(process.is_running() for process in killed), 30)
    assert "Starting the servers" not in run("up").stderr
    assert None not in processes.pids(home).values()
    assert not set(pools) & set(processes.scan(home, *EVERYTHING))
    assert is_healthy(home)


def test_data_and_ports_outlast_a_killed_supervisor_and_a_broken_store(run, home):
    (home.path / "users.csv").write_text("id,screen_name\n1,user_a\n")
    run("load", home.path / "users.csv")
    login = run("credentials").stdout

    processes.find(home, processes.SUPERVISOR).kill()
    assert "supervisor has ended" in Cli(home.path).fails("doctor")

    # The orphaned Neo4j keeps the intact file open, so only its successor meets the damage.
    store = home.path / "neo4j" / "data" / "databases" / "neo4j" / "neostore"
    intact = store.rename(home.path / "intact")
    store.write_bytes(b"damaged" * 1000)
    message = Cli(home.path).fails("up")
    assert "store does not open" in message and str(home.log("neo4j")) in message
    assert processes.scan(home, *EVERYTHING) == []

    intact.replace(store)
    assert run("credentials").stdout == login
    assert status(run)["counts"]["User"] == 1

    assert "has stopped" in run("down").stdout
    assert processes.scan(home, *EVERYTHING) == []
    assert all(ports.is_free(home.port(name)) for name in ports.LISTENERS)
