"""A task of the user's own through REST, the CLI and the schedule."""

import json

import polars as pl
import pytest
from playwright.sync_api import expect

from graph.state import jobs
from tests.app.web.support import chromium, finish_job, panel, press, visit
from tests.graphs import put, values
from tests.ml.node.camps import CAMPS, SIZE, camp_of, tables
from tests.support import eventually
from workers.schedule import due


def labels(entity, numbers):
    names = [f"{'user' if entity == 'user' else 'post'}-{number}" for number in numbers]
    return [{f"{entity}_id": id, "task": "camp", "label": camp_of(id)} for id in names]


def finished(db, job_id):
    job = eventually(lambda: (job := jobs.get(db, job_id))["finished_at"] and job, 120)
    assert job["error"] is None
    return job


@pytest.mark.slow
def test_posts_are_trained_classified_and_explained_over_rest(db, api):
    def start(**body):
        return api["admin"].post("/jobs", json=body)

    def run(**body):
        return finished(db, start(**body).raise_for_status().json()["id"])

    put(db, **tables(), labels=labels("tweet", range(40)))
    assert start(task="classify", name="camp").status_code == 409
    assert start(task="train-labels", name="stance").status_code == 404
    assert start(task="classify", name="popularity").status_code == 400
    card = run(task="train-labels", name="Camp", model="linear")["result"]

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

    job = run(task="classify", name="camp", hashtags=["tag0"])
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
    job_id = jobs.create(
        db, retraining.task, retraining.parameters | {"scheduled": True}, queued=True
    )
    assert finished(db, job_id)["result"]["challenge"]["outcomes"] == 40


@pytest.mark.slow
def test_the_pages_train_classify_and_explain(db, cli):
    put(db, **tables(), labels=labels("user", range(40)))
    addresses = json.loads(cli("up", "--json").stdout)
    with chromium() as browser:
        page = browser.new_page(base_url=addresses["api_url"])
        page.set_default_timeout(120_000)
        page.goto(addresses["login_url"])
        visit(page, "/models")
        form = panel(page, "Train camp models")
        form.locator("[name=model]").select_option("linear")
        press(form, "Train")
        expect(page.get_by_role("status")).to_contain_text("succeeded", timeout=120_000)
        finish_job(page, "Open the model")
        expect(panel(page, "Confusion matrix")).to_contain_text("green")

        visit(page, "/models")
        page.get_by_text("Classify by camp").click()
        press(page, "Classify")
        expect(panel(page, "Shares of the classes")).to_contain_text("%", timeout=120_000)
        expect(panel(page, "Classified")).to_contain_text("user-0")
        visit(page, "/users/user-99").get_by_role("link", name="why").click()
        expect(panel(page, "Reasons")).to_contain_text("the odds of blue")
