"""No stale or impossible score passes as good, and a handle names a user on every surface."""

import json

import polars as pl
import pytest

import flockgraph
from graph.ingest.batch import ACTIONS
from graph.snapshot.cache import graph_state
from tests.graphs import put, values
from tests.support import eventually

EARLY, FUTURE = "2001-01-01T00:00:00Z", 100 * 365 * 86_400
EDGES = "MATCH (u)-[p:PREDICTED]->(t) RETURN u.id, p.model, toString(p.at), p.like ORDER BY u.id"


@pytest.fixture(scope="module")
def tweet(tables):
    return tables["tweets"]["id"][-1]


@pytest.fixture(scope="module")
def study(api):
    token = api["writer"].headers["Authorization"].removeprefix("Bearer ")
    with flockgraph.connect(url=str(api["writer"].base_url), token=token) as study:
        yield study


def predicted(api, *pairs, **options):
    rows = [dict(zip(("user_id", "tweet_id", "at"), pair, strict=False)) for pair in pairs]
    reply = api["writer"].post("/predictions", json={"pairs": rows, **options})
    return reply.raise_for_status().json()


def test_a_pair_from_before_its_tweet_gets_the_reason(cli, server, api, study, card, tweet):
    (current,) = predicted(api, ("1", tweet), write_back=True)["predictions"]
    edges = values(server, EDGES)
    reply = predicted(api, ("1", tweet, EARLY), write_back=True, explain=True)
    (row,) = reply["predictions"]
    assert [row[name] for name in (*ACTIONS, "reasons")] == [None] * 5
    assert "before the tweet was posted" in row["note"] and "note" not in current
    assert (reply["written"], values(server, EDGES)) == (0, edges)

    table = f"user_id,tweet_id,at\n1,{tweet},{EARLY}\n@user_1,{tweet},\n"
    done = cli("predict", "-", "--explain", input=table)
    printed = pl.read_csv(done.stdout.encode()).select("user_id", "like", "note").rows()
    assert printed == [(1, None, row["note"]), (1, current["like"], None)]
    assert "1 rows have no score" in done.stderr
    frame = study.predict([("1", tweet, EARLY), ("1", tweet)])
    assert frame["like"].isna().tolist() == [True, False] and frame["note"][0] == row["note"]

    feed = {"user_id": "1", "tweet_ids": [tweet, "unknown"], "at": EARLY, "explain": True}
    first, last = api["reader"].post("/rank", json=feed).json()["tweets"]
    assert first["score"] > 0 and (last["score"], last["note"]) == (None, row["note"])
    assert row["note"] in cli("rank", "1", tweet, "unknown", "--at", EARLY).stdout
    assert api["reader"].get(f"/tweets/{tweet}/audience?at={EARLY}").json()["detail"] == row["note"]


def test_a_stray_tweet_is_scored_from_its_own_time_unless_that_is_to_come(server, api, card, tweet):
    (before,) = predicted(api, ("1", tweet))["predictions"]
    posts = {"late": 600 * 86_400, "future": FUTURE}
    put(server, tweets=[{"id": id, "author_id": "2", "created_at": at} for id, at in posts.items()])
    eventually(lambda: "note" in predicted(api, ("1", "future"))["predictions"][0], 30)
    usual, late = predicted(api, ("1", tweet), ("1", "late"))["predictions"]
    assert usual == before
    assert late["at"] == "2025-08-23T00:00:00.001Z" and late["like"] > 0
    assert api["reader"].get("/tweets/late/audience").json()["users"][0]["at"] == late["at"]


@pytest.mark.parametrize("path", ["", "/activity", "/neighbourhood", "/recommendations"])
def test_a_handle_in_a_path_stands_for_its_user(api, card, path):
    by_id = api["reader"].get(f"/users/1{path}").raise_for_status().json()
    for name in ("@user_1", "@USER_1", "user_1"):
        assert api["reader"].get(f"/users/{name}{path}").json() == by_id
    unknown = api["reader"].get(f"/users/@nobody{path}")
    assert unknown.status_code == 404 and "@nobody" in unknown.json()["detail"]


def test_a_handle_in_a_body_stands_for_its_user(cli, server, api, study, card, tweet):
    def replies(user):
        draft = {"author_id": user, "text": "Hi"}
        bodies = [
            ("/predictions", {"pairs": [{"user_id": user, "tweet_id": tweet}], "write_back": True}),
            ("/predictions", {"pairs": [{"user_id": "2", "tweet": draft}]}),
            ("/rank", {"user_id": user, "tweet_ids": [tweet]}),
            ("/audience", {"tweet": draft}),
            ("/labels", {"user_id": user, "label": "bot"}),
        ]
        answers = (api["writer"].post(path, json=body) for path, body in bodies)
        return [(answer.status_code, answer.json()) for answer in answers]

    users = "MATCH (u:User) RETURN count(u)"
    before = values(server, users)
    assert replies("@User_1") == replies("1")
    assert values(server, "MATCH (u:User {id: '1'}) RETURN u.label") == [("bot",)]
    assert [status for status, _ in replies("@nobody")] == [404] * 5
    assert values(server, users) == before
    assert study.recommendations("@user_1").equals(study.recommendations("1"))
    assert "No user has the handle '@nobody'" in cli.fails("recommend", "@nobody")


def test_an_edit_over_bolt_reaches_rest_unasked(server, api, card, tweet):
    before = predicted(api, ("1", tweet))
    edit = "MATCH ()-[r:LIKED|RETWEETED]->() SET r.at = r.at - duration('P1Y')"
    server.driver.execute_query(edit)
    eventually(lambda: predicted(api, ("1", tweet)) != before, 60)


def test_edges_are_scored_again_by_the_model_that_takes_over(cli, server, api, card, tweet):
    server.write("MATCH ()-[p:PREDICTED]->() DELETE p")
    predicted(api, ("1", tweet), ("2", tweet, "2026-01-01"), ("3", tweet), write_back=True)
    server.write("MATCH ({id: '3'})-[p:PREDICTED]->() SET p.at = datetime($at)", at=EARLY)
    state, old = graph_state(server), values(server, EDGES)
    new = json.loads(cli("train", "engagement", "--model", "prior", "--json").stdout)["id"]

    expected = predicted(api, *((user, tweet, at) for user, _, at, _ in old[:2]))["predictions"]
    rescored = [(row["user_id"], new, row["at"], row["like"]) for row in expected]
    eventually(lambda: values(server, EDGES) == rescored, 90)
    assert graph_state(server) == state
