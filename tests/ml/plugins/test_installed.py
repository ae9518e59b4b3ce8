"""The example as a package outside the checkout, in a study with servers of its own."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.support import ROOT, Cli, eventually

pytestmark = pytest.mark.slow

PYPROJECT = """
[project]
name = "my-lab"
version = "1"

[project.entry-points."flockgraph.models"]
lab-sage = "lab_sage:Model"
"""


@pytest.fixture
def study(tmp_path):
    (source := tmp_path / "my-lab").mkdir()
    (source / "pyproject.toml").write_text(PYPROJECT)
    shutil.copy(ROOT / "examples" / "own_model.py", source / "lab_sage.py")
    offline = ["--no-index", "--no-build-isolation", "--no-deps"]
    install = ["install", *offline, "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    study = Cli(
        tmp_path / "home", PYTHONPATH=str(tmp_path / "site"), FLOCKGRAPH_RETRAIN_INTERVAL="2s"
    )
    yield study
    study("down")


def test_it_is_trained_served_and_retrained(study, tmp_path):
    def listed(what):
        return json.loads(study(what, "--json").stdout)

    study("simulate", tmp_path / "data.zip", "--users", 150)
    study("load", tmp_path / "data.zip")
    assert listed("plugins")["plugins"][0]["origin"] == "lab_sage:Model"
    for task in ("engagement", "bots"):
        study("train", task, "--model", "lab-sage", "--set", "epochs=2", "--set", "hidden=8")
    first = {card["task"]: card["id"] for card in listed("models")}

    token = study("token", "--role", "reader").stdout.strip()
    url, headers = f"{listed('status')['api_url']}/api/v1", {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as api:
        pairs = [{"user_id": "1", "tweet_id": "new"}]
        reply = api.post("/predictions", json={"pairs": pairs}).json()
        assert reply["model"] == first["engagement"]
        assert 0 < reply["predictions"][0]["like"] < 1
        reply = api.get("/users/1/bot-score").json()
        assert reply["model"] == first["bots"]
        assert 0 < reply["bot_score"] < 1

        study("load", "-", input="user_id,tweet_id,action,at\n1,new,like,2024-03-19\n")
        eventually(lambda: len(api.get("/models").json()["models"]) >= 4, 240)
    for card in listed("models")[:2]:
        assert (card["name"], card["settings"]["hidden"]) == ("lab-sage", 8)
        assert card["request"]["scheduled"]
        assert card["challenge"]["against"] == first[card["task"]]
