"""A task of the user's own through REST, the CLI and the schedule."""

import json

import polars as pl
import pytest

from graph.state import jobs
from tests.graphs import put, values
from tests.ml.node.camps import CAMPS, SIZE, camp_of, tables
from tests.support import eventually
from workers.learning import training
from workers.schedule import due


def labels(entity, numbers):
    names = [f"{'user' if entity == 'user' else 'post'}-{number}" for number in numbers]
    return [{f"{entity}_id": id, "task": "camp", "label": camp_of(id)} for id in names]


def finished(db, reply):
    job_id = reply.raise_for_status().json()["id"]
    job = eventually(lambda: (job := jobs.get(db, job_id))["finished_at"] and job, 120)
    assert job["error"] is None
    return job


def test_posts_are_trained_classified_and_explained_over_rest(db, api):
    def start(**body):
        return api["admin"].post("/jobs", json=body)

    put(db, **tables(), labels=labels("tweet", range(40)))
    assert start(task="classify", name="camp").status_code == 409
    assert start(task="train-labels", name="stance").status_code == 404
    assert start(task="classify", name="popularity").status_code == 400
    card = finished(db, start(task="train-labels", name="Camp", model="linear"))["result"]

    written = """
        MATCH (t:Tweet)
        RETURN t.id, t.classified_camp, t.probabilities_of_camp, t.classifier_of_camp
    """
    posts = {id: rest for id, *rest in values(db, written)}
    assert sum(camp_of(id) == label for id, (label, *_) in posts.items()) > 0.95 * SIZE
    answer = api["reader"].get("/classes/camp/post-100").json()
    label, chances, model = posts["post-100"]
    assert (answer["label"], answer["model"], model) == (label, card["id"], card["id"])
    assert answer["probabilities"] == pytest.approx(
        dict(zip(CAMPS, chances, strict=True)), abs=2e-6
    )
    assert answer["reasons"][0]["effect"] > 0

    job = finished(db, start(task="classify", name="camp", hashtags=["tag0"]))
    rows = api["reader"].get(f"/jobs/{job['id']}/rows").json()["rows"]
    assert list(rows[0]) == ["tweet_id", "label", *CAMPS]
    actual = sum(camp_of(row["tweet_id"]) == "blue" for row in rows) / len(rows)
    blue = job["result"]["shares"][0]
    assert 0.6 < blue["low"] <= actual <= blue["high"]


@pytest.mark.slow
def test_accounts_are_classified_in_a_terminal_and_retrained(db, cli, tmp_path, monkeypatch):
    put(db, **tables(), labels=labels("user", range(20)))
    shown = cli("train", "camp", "--set", "trees=10", "--set", "epochs=2").stdout
    assert "true class, taken for" in shown
    assert "Classified 120" in cli("classify", "camp", "--out", tmp_path / "camps.csv").stdout
    rows = pl.read_csv(tmp_path / "camps.csv")
    assert rows.columns == ["user_id", "label", *CAMPS]
    assert (rows["label"] == pl.Series(map(camp_of, rows["user_id"]))).mean() > 0.95
    assert values(db, "MATCH (u:User) RETURN count(u.bot_score), count(u.classified_camp)") == [
        (0, SIZE)
    ]
    part = json.loads(cli("classify", "camp", "--word", "red0", "--shares", "--json").stdout)
    assert max(part["shares"], key=lambda share: share["share"])["label"] == "red"
    assert "the odds of blue to" in cli("classify", "camp", "--explain", "user-99").stdout
    assert "5 folds" in cli("evaluate", "camp", "--model", "linear").stdout
    assert "the tasks are bots, camp" in cli.fails("train", "stance")

    put(db, labels=labels("user", range(20, 60)))
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    retraining = next(one for one in due(db, 1) if one.task == "train-camp")
    with jobs.here(db, retraining.task, retraining.parameters | {"scheduled": True}) as run:
        assert training.run(db, run)["challenge"]["outcomes"] == 40
