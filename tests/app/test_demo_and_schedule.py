"""A study of its own: the demo, then Celery beat, then its servers going away."""

import json
import os
import subprocess
import time

import httpx
import psutil
import pytest

from tests.support import Cli, eventually

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own study")
    (folder / "app.py").write_text("raise SystemExit('shadowed')")
    own = Cli(folder / "home", FLOCKGRAPH_RETRAIN_INTERVAL="2s")
    try:
        own.demo = own("demo", cwd=folder).stdout
        yield own
    finally:
        own("down")


def listed(own, what):
    return json.loads(own(what, "--json").stdout)


def test_the_demo_prints_commands_that_work(own):
    assert "simulated" in own.demo
    assert "temporal-gnn RCE" in own.demo and "relational-gnn AUC" in own.demo
    assert "left out" not in own.demo
    link, query, curl = own.demo.split("Try:\n\n")[1].split("\n\n")[:3]
    assert httpx.get(link.strip(), trust_env=False).status_code < 400
    env = os.environ | {"no_proxy": "*"}
    shown = [
        subprocess.check_output(line, shell=True, text=True, env=env) for line in (query, curl)
    ]
    assert shown[0].count("user_") >= 5
    assert 0 < json.loads(shown[1])["predictions"][0]["like"] < 1


def test_beat_retrains_both_tasks_once_there_is_new_data(own):
    for task in ("engagement", "bots"):  # The demo's selections would be slow to repeat.
        own("train", task, "--model", "graph-gbt", "--set", "rounds=8")
    first = listed(own, "models")[:2]
    assert [job["task"] for job in listed(own, "jobs")].count("train-engagement") == 2
    own("load", "-", input="user_id,tweet_id,action,at\n1,new,like,2024-03-19\n")
    models = eventually(lambda: len(found := listed(own, "models")) == 6 and found, 240)
    assert [card for card in models if card["active"]] == first
    for card in models[:2]:
        assert (card["name"], card["request"]["scheduled"]) == ("graph-gbt", True)
        assert "new to both" in card["challenge"]["why"]


def test_while_servers_are_down(own):
    status, token = listed(own, "status"), own("token", "--role", "admin").stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}
    pairs = {"pairs": [{"user_id": "1", "tweet_id": "new"}]}
    # Paused, the supervisor cannot bring them back before the test has seen them down.
    supervisor = psutil.Process(status["pids"]["redis"]).parent()
    url = f"{status['api_url']}/api/v1"
    with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
        scores = client.post("/predictions", json=pairs).json()
        supervisor.suspend()
        try:
            psutil.Process(status["pids"]["redis"]).kill()
            reply = client.post("/jobs", json={"task": "train-engagement"})
            assert (reply.status_code, reply.json()["detail"][:22]) == (
                503,
                "Redis is not answering",
            )
            assert client.get("/jobs").json()["jobs"][0]["state"] == "failed"

            psutil.Process(status["pids"]["neo4j"]).kill()
            time.sleep(1.5)
            assert client.post("/predictions", json=pairs).json() == scores
            for reply in (
                client.get("/jobs"),
                client.post("/query", json={"cypher": "RETURN 1"}),
                client.post("/predictions", json=pairs | {"write_back": True}),
            ):
                assert (reply.status_code, "Neo4j" in reply.json()["detail"]) == (503, True)
        finally:
            supervisor.resume()
        eventually(lambda: client.get("/jobs").status_code == 200, 120)
    assert listed(own, "status")["counts"] == status["counts"]
