"""A home of the first version, on Neo4j 5.26, opens whole."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import httpx
import numpy as np

from app.stack import ports, processes
from app.stack.home import Home
from tests.app.stack.first_version import KILLED_HOME, KILLED_HOME_ANSWERS
from tests.support import Cli, eventually


def interrupt_the_upgrade(run, home):
    """Kill everything once Neo4j has upgraded its system database, and so before the graph."""
    log = home.path / "neo4j" / "logs" / "debug.log"
    program = Path(sys.executable).with_name("flockgraph")
    with subprocess.Popen([program, "up"], env=os.environ | run.env) as command:
        eventually(lambda: log.exists() and b"Upgrade transaction" in log.read_bytes(), 300)
        command.kill()
    for process in processes.scan(home, processes.SUPERVISOR, *processes.NAMES):
        process.kill()


def test_a_killed_home_opens_after_an_interrupted_upgrade(tmp_path):
    home = Home(tmp_path / "home", "home")
    run = Cli(home.path, FLOCKGRAPH_RETRAIN_INTERVAL="off")  # The stored models are long due.
    with tarfile.open(KILLED_HOME) as archive:
        archive.extractall(home.path)
    (home.path / "ports.json").write_text(json.dumps(ports.choose(set())))
    before = json.loads(KILLED_HOME_ANSWERS.read_text())
    try:
        interrupt_the_upgrade(run, home)
        run("up")
        status = json.loads(run("status", "--json").stdout)
        assert (status["counts"], status["models"]) == (before["counts"], before["active"])
        assert not home.is_outdated

        url, headers = f"{status['api_url']}/api/v1", {"Authorization": f"Bearer {before['token']}"}
        with httpx.Client(base_url=url, headers=headers, timeout=300, trust_env=False) as api:
            for model, scores in before["engagement"].items():
                reply = api.post("/predictions", json={"pairs": before["pairs"], "model": model})
                actions = ("like", "retweet", "reply", "quote")
                rows = [[row[action] for action in actions] for row in reply.json()["predictions"]]
                np.testing.assert_allclose(
                    np.array(rows, float), np.array(scores, float), atol=1e-6
                )
            for model, scores in before["bots"].items():
                paths = (f"/users/{pair['user_id']}/bot-score" for pair in before["pairs"])
                replies = [api.get(path, params={"model": model}).json() for path in paths]
                np.testing.assert_allclose([r["bot_score"] for r in replies], scores, atol=2e-6)

        likes = "user_id,tweet_id,action\nnew,{tweet_id},like\n{user_id},new,like\n"
        (tmp_path / "likes.csv").write_text(likes.format(**before["pairs"][0]))
        run("load", tmp_path / "likes.csv")
        run("unload", "likes.csv", "--yes")
        sources = json.loads(run("sources", "--json").stdout)
        assert [source["name"] for source in sources] == ["earlier"]
        assert json.loads(run("status", "--json").stdout)["counts"] == before["counts"]
    finally:
        run("down")
