"""Bots through the CLI, REST and the schedule."""

import io
import json
import re

import polars as pl
import pytest

from graph.ingest.batch import Batch
from graph.ingest.writer import write
from graph.state import jobs
from tests.graphs import values
from tests.support import SHARED, eventually, needs_shared


def test_without_a_model_it_points_to_the_analyses_and_still_offers_a_queue(db, cli, api, tables):
    assert "analyze coordination" in cli.fails("score-bots")
    write(db, Batch({"users": tables["users"].head(3)}))
    ids = tables["users"]["id"].head(3).to_list()
    assert api["reader"].get(f"/users/{ids[0]}/bot-score").status_code == 409

    body = {"labels": [{"user_id": ids[0], "label": "Bot"}]}
    assert api["reader"].post("/labels", json=body).status_code == 403
    assert api["writer"].post("/labels", json=body).json() == {"labelled": 1}
    wrong = api["writer"].post("/labels", json=[{"user_id": ids[1], "label": "cyborg"}])
    assert (wrong.status_code, "label" in wrong.json()["detail"]) == (400, True)
    assert values(db, "MATCH (u:User) WHERE u.label IS NOT NULL RETURN u.id, u.label") == [
        (ids[0], "bot")
    ]
    queue = json.loads(cli("review", "--json").stdout)
    assert (queue["model"], {a["user_id"] for a in queue["accounts"]}) == (None, set(ids[1:]))


@pytest.mark.slow
def test_from_labels_to_scores_reasons_review_and_new_accounts(db, cli, api, tables, tmp_path):
    labels = tables["labels"]
    hidden = labels.filter(split="test")
    write(db, Batch(tables | {"labels": labels.filter(pl.col("split") != "test")}))
    write(
        db, Batch({"follows": pl.DataFrame({"follower_id": "stub", "followed_id": hidden[0, 0]})})
    )
    card = json.loads(cli("train", "bots", "--model", "graph-gbt", "--json").stdout)
    assert "no engagement model" in cli.fails("recommend", "x", "--model", card["id"])

    done = cli("score-bots")
    assert "carry over badly" in done.stderr
    scores = pl.read_csv(io.StringIO(done.stdout), schema_overrides={"user_id": pl.String})
    assert (scores.columns, scores.height) == (["user_id", "bot_score"], 401)
    assert set(values(db, "MATCH (u:User) RETURN u.id, u.bot_score")) == set(scores.rows())
    tested = hidden.join(scores, on="user_id")
    assert ((tested["bot_score"] > 0.5) == (tested["label"] == "bot")).mean() > 0.95

    def asked(user):
        return api["reader"].get(f"/users/{user}/bot-score")

    bot = tested.filter(label="bot").row(0, named=True)
    answer = asked(bot["user_id"]).json()
    assert answer["bot_score"] == pytest.approx(bot["bot_score"], abs=2e-6)
    assert answer["reasons"][0]["text"].endswith("raises the score")
    assert answer["reasons"][0]["text"] in cli("score-bots", "--user", bot["user_id"]).stdout
    assert "labelled bot" in answer["trained_on"]
    stub = asked("stub").json()
    assert (stub["bot_score"], stub["known"], "stub" in stub["note"]) == (None, False, True)
    assert asked("nobody").status_code == asked("@nobody").status_code == 404
    assert asked("@" + tables["users"].filter(id=bot["user_id"])["screen_name"][0]).json() == answer

    queue = api["reader"].get("/review", params={"limit": 5}).json()
    first = queue["accounts"][0]
    assert queue["model"] == card["id"]
    assert abs(first["bot_score"] - 0.5) <= (tested["bot_score"] - 0.5).abs().quantile(0.1)
    api["writer"].post("/labels", json={"user_id": first["user_id"], "label": "human"})
    assert (
        api["reader"].get("/review", params={"limit": 4}).json()["accounts"]
        == queue["accounts"][1:]
    )

    twin = tables["users"].filter(id=bot["user_id"]).with_columns(id=pl.lit("at://new/1"))
    write(db, Batch({"users": twin}))
    arrived = asked("at://new/1").json()["bot_score"]
    assert 0 < arrived < 1
    written = "MATCH (u:User {id: 'at://new/1'}) WHERE u.bot_score > 0 RETURN u.bot_score"
    assert eventually(lambda: values(db, written), 120) == [(pytest.approx(arrived, abs=2e-6),)]

    page = tmp_path / "bots.html"
    shown = cli("evaluate", "bots", "--model", "forest", "--set", "trees=5", "--report", page)
    assert "5 folds" in shown.stdout
    assert "<h2>ROC" in page.read_text()
    assert "not for bots" in cli.fails("evaluate", "bots", "--split", "time")


@pytest.mark.slow
def test_an_activated_model_scores_everyone_without_waiting_for_a_training(db, cli, api, tables):
    write(db, Batch(tables))
    older, newer = (
        json.loads(cli("train", "bots", "--model", "prior", "--json").stdout)["id"] for _ in "12"
    )
    scored_by = "MATCH (u:User) WHERE u.bot_score >= 0 RETURN DISTINCT u.bot_model"
    assert values(db, scored_by) == [(newer,)]
    with jobs.here(db, "train-bots", {}):
        api["admin"].post(f"/models/{older}/activate").raise_for_status()
        eventually(lambda: values(db, scored_by) == [(older,)], 90)
    assert re.search(f"{newer} +bots +before", cli("models").stdout)


@needs_shared
@pytest.mark.slow
def test_fake_followers_are_found(db, cli):
    cli("load", SHARED / "data" / "cresci-2015" / "graph")
    card = json.loads(cli("train", "bots", "--model", "graph-gbt", "--json").stdout)
    assert card["data"]["rows"] == {"fitted": 4766, "validation": 4766, "test": 535}
    assert card["metrics"]["validation"]["graph-gbt"]["overall"]["accuracy"] > 0.983
