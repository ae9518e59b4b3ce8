"""Feeds, recommendations, audiences and comparisons, through the CLI and gunicorn."""

import json

import polars as pl
import pytest

from graph.ingest.batch import ACTIONS
from tests.graphs import put, values


def test_a_feed_is_ordered_by_the_weighted_scores(cli, api, card, tables):
    tweets = tables["tweets"]["id"].tail(8).to_list()
    body = {
        "user_id": "1",
        "tweet_ids": tweets * 2,
        "weights": {"like": 1, "reply": -5},
        "limit": 5,
    }
    found = api["reader"].post("/rank", json=body).json()
    pairs = [{"user_id": "1", "tweet_id": tweet} for tweet in tweets]
    scored = api["reader"].post("/predictions", json={"pairs": pairs}).json()["predictions"]
    expected = sorted((row["like"] - 5 * row["reply"] for row in scored), reverse=True)[:5]
    assert [row["score"] for row in found["tweets"]] == pytest.approx(expected)
    options = ("--weight", "like=1", "--weight", "reply=-5", "--limit", "5", "--json")
    assert json.loads(cli("rank", "1", *tweets, *options).stdout) == found
    assert (
        api["reader"].post("/rank", json={"user_id": "1", "tweet_ids": []}).json()["tweets"] == []
    )
    assert api["reader"].post("/rank", json=body | {"weights": {"poke": 1}}).status_code == 400
    assert "no action" in cli.fails("rank", "1", "t", "--weight", "poke=1")


def test_recommendations_are_new_to_the_user(cli, server, api, card):
    found = api["reader"].get("/users/1/recommendations?limit=1000&action=like").json()["tweets"]
    done = values(server, "MATCH (:User {id: '1'})-[:!(SHOWN|PREDICTED)]->(t:Tweet) RETURN t.id")
    assert done and len(found) > 100
    assert not {row["tweet_id"] for row in found} & {tweet for (tweet,) in done}
    assert [row["like"] for row in found] == sorted((row["score"] for row in found), reverse=True)
    shown = cli("recommend", "1", "--weight", "like=1", "--limit", "2", "--explain").stdout
    assert found[0]["tweet_id"] in shown and "Raised by" in shown
    assert api["reader"].get("/users/new/recommendations").json()["tweets"][0]["cold_start"]


def test_the_audience_of_a_tweet_and_of_a_draft(cli, server, api, card):
    tweet = "at://did:plc:x/app.bsky.feed.post/1"
    put(server, tweets=[(tweet, "2")], engagements=[("3", tweet, "like", 0)])
    found = json.loads(cli("audience", tweet, "--limit", "1000", "--json").stdout)
    assert found == api["reader"].get(f"/tweets/{tweet}/audience?limit=1000").json()
    assert len(found["users"]) > 50
    assert not {"2", "3"} & {row["user_id"] for row in found["users"]}
    assert api["reader"].get("/tweets/nothing/audience").status_code == 404

    draft = (
        api["reader"]
        .post("/audience", json={"tweet": {"author_id": "2", "text": "Hi #all"}})
        .json()
    )
    assert len(draft["users"]) == 20
    assert (
        json.loads(cli("audience", "--draft", "Hi #all", "--author", "2", "--json").stdout) == draft
    )
    assert "--author" in cli.fails("audience", "--draft", "Hi")


def test_a_large_batch_goes_to_a_worker(cli, card, tmp_path):
    pairs = pl.DataFrame({"user_id": ["1", "2"] * 125_001, "tweet_id": "1000000001"})
    pairs.write_csv(tmp_path / "many.csv")
    done = cli("predict", tmp_path / "many.csv", "--write-back")
    assert "waiting for a worker" in done.stderr and "Wrote 2 PREDICTED" in done.stderr
    few = pl.read_csv(
        cli("predict", "-", "--explain", input=pairs.head(2).write_csv()).stdout.encode()
    )
    assert pl.read_csv(done.stdout.encode()).tail(2).equals(few.drop("reasons"))
    assert few["reasons"].str.contains("^(Raised|Lowered) by ").all()


def test_evaluate_lists_its_rows_and_judges_outside_scores(cli, card, tmp_path):
    rows, scores, page = (tmp_path / name for name in ("rows.csv", "scores.csv", "report.html"))
    assert "item-knn" in cli("evaluate", "--rows", rows, "--report", page).stdout
    assert "Calibration" in page.read_text()
    pl.read_csv(rows).with_columns(pl.col(ACTIONS) * 0.5 + 0.1).write_csv(scores)
    found = json.loads(cli("evaluate", "--predictions", scores, "--json").stdout)
    assert found["models"]["outside"]["test"]["overall"]["average_precision"] == 1
    assert found["models"]["prior"]["test"] == card["metrics"]["test"]["prior"]


@pytest.mark.slow
def test_an_inactive_account_is_neither_recommended_nor_an_audience(cli, server, card):
    def listed(*asked):
        found = json.loads(cli(*asked, "--limit", "1000", "--json").stdout)
        return found.get("tweets") or found["users"]

    tweet = listed("recommend", "1")[0]["tweet_id"]
    reader = listed("audience", tweet)[0]["user_id"]
    ((author,),) = values(server, f"MATCH (u)-[:POSTED]->(:Tweet {{id: '{tweet}'}}) RETURN u.id")
    put(server, users=[{"id": user, "account_status": "takendown"} for user in (reader, author)])
    assert tweet not in [row["tweet_id"] for row in listed("recommend", "1")]
    assert reader not in [row["user_id"] for row in listed("audience", tweet)]
