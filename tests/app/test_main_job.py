"""Files to Neo4j to a worker to predictions and back, through the CLI and gunicorn."""

import csv
import io
import json
from datetime import datetime

import pytest

from graph.ingest.batch import ACTIONS
from tests.graphs import T0, put, values
from tests.support import eventually

AT = "2024-03-18T00:00:00Z"


@pytest.fixture(scope="module")
def card(new_card):
    return new_card


@pytest.fixture
def pairs(tables):
    tweets = tables["tweets"].sort("created_at")["id"].tail(20)
    return [{"user_id": str(n % 7 + 1), "tweet_id": t, "at": AT} for n, t in enumerate(tweets)]


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def predicted(cli, rows, *options):
    return list(
        csv.DictReader(io.StringIO(cli("predict", "-", *options, input=as_csv(rows)).stdout))
    )


def ask(client, pairs, **options):
    reply = client.post("/predictions", json={"pairs": pairs, **options})
    assert reply.status_code == 200, reply.text
    return reply.json()


def finished(client, job):
    return eventually(
        lambda: (found := client.get(f"/jobs/{job['id']}").json())["finished_at"] and found, 120
    )


def test_the_model_is_reported_stored_and_described_in_the_graph(cli, server, api, card):
    shown = cli("models", "show", "graph-gbt").stdout
    assert all(
        word in shown for word in (card["id"], "RCE", "prior", "recent-popularity", "item-knn")
    )
    assert card["id"] in cli("models").stdout
    assert json.loads(cli("status", "--json").stdout)["models"] == {"engagement": card["id"]}
    assert api["reader"].get(f"/models/{card['id']}").json() == card | {"live": []}
    assert (card["id"], 0) in values(server, "MATCH (m:Model) RETURN m.id, m.seed")
    states = {job["task"]: job["state"] for job in json.loads(cli("jobs", "--json").stdout)}
    assert states["load"] == states["train-engagement"] == "succeeded"


def test_cli_and_rest_give_the_same_numbers(cli, api, card, pairs):
    pairs = [*pairs, {"user_id": "nobody", "tweet_id": "nothing", "at": None}]
    rest = ask(api["reader"], pairs)
    assert (rest["model"], rest["calibrated"]) == (card["id"], True)
    assert [row["cold_start"] for row in rest["predictions"]] == [False] * 20 + [True]
    assert [row | {a: float(row[a]) for a in ACTIONS} for row in predicted(cli, pairs)] == [
        {key: value for key, value in row.items() if key != "cold_start"}
        for row in rest["predictions"]
    ]


def test_predict_keeps_every_column_and_makes_no_formula(cli, card, tmp_path):
    (tmp_path / "in.csv").write_text("Note;USER_ID;tweet_id;like\n=1+1;007;t;1\n-5;1;t;0\n")
    cli("predict", tmp_path / "in.csv", "--out", tmp_path / "out.csv")
    header, first, second = csv.reader(io.StringIO((tmp_path / "out.csv").read_text()))
    assert header == ["Note", "user_id", "tweet_id", "like_input", "at", *ACTIONS]
    assert (first[:4], second[:4]) == (["'=1+1", "007", "t", "1"], ["-5", "1", "t", "0"])


def test_a_write_back_replaces_the_pairs_edge_and_makes_no_node(cli, server, api, card, pairs):
    edges = "MATCH (u)-[p:PREDICTED]->(t) RETURN u.id, t.id, p.like, p.model ORDER BY t.id"
    nodes = values(server, "MATCH (n:User|Tweet) RETURN count(n)")
    predicted(cli, [*pairs, {"user_id": "nobody", "tweet_id": "t", "at": AT}], "--write-back")
    later = [pair | {"at": "2024-03-19"} for pair in pairs]
    reply = ask(api["writer"], later, write_back=True)
    assert reply["written"] == 20
    expected = [(r["user_id"], r["tweet_id"], r["like"], card["id"]) for r in reply["predictions"]]
    assert values(server, edges) == sorted(expected, key=lambda row: row[1])
    assert values(server, "MATCH (n:User|Tweet) RETURN count(n)") == nodes


def test_earlier_events_reach_rest_and_later_ones_change_nothing(server, api, card, pairs):
    def scores(extra=()):
        return ask(api["reader"], [*pairs[:1], *extra])["predictions"]

    def crowd(name, seconds):
        at = (datetime.fromisoformat(AT) - T0).total_seconds() + seconds
        put(
            server,
            engagements=[(f"{name}{n}", pairs[0]["tweet_id"], "like", at) for n in range(40)],
        )

    before = scores()
    crowd("late", 0)
    eventually(lambda: not scores([pairs[0] | {"user_id": "late1"}])[1]["cold_start"], 10)
    assert scores() == before
    crowd("early", -60)
    eventually(lambda: scores() != before, 10)


def test_drafts_and_reasons(api, card, pairs):
    draft = {
        "user_id": 1,
        "tweet": {"author_id": "2", "text": "Not posted #yet https://example.org"},
    }
    rows = ask(api["reader"], [draft, pairs[0]], explain=True)["predictions"]
    assert [(row["tweet_id"], row["cold_start"]) for row in rows] == [
        (None, False),
        (pairs[0]["tweet_id"], False),
    ]
    for row in rows:
        effects = [abs(reason["log_odds"]) for reason in row["reasons"]["like"]]
        assert effects == sorted(effects, reverse=True) and len(effects) == 5


def test_over_a_thousand_pairs_become_a_job(api, card, pairs):
    reply = api["reader"].post("/predictions", json={"pairs": pairs * 51})
    assert reply.status_code == 202
    assert reply.headers["Location"] == f"/api/v1/jobs/{reply.json()['id']}"
    assert finished(api["reader"], reply.json())["state"] == "succeeded"
    found = api["reader"].get(f"/jobs/{reply.json()['id']}/predictions").json()
    assert found["predictions"] == ask(api["reader"], pairs)["predictions"] * 51


@pytest.mark.slow
def test_training_over_rest_then_activating_and_rolling_back(cli, api, card, pairs):
    request = {
        "task": "train-engagement",
        "model": "temporal-gnn",
        "settings": {"epochs": 1},
        "scope": "MATCH (u:User {label: 'human'}) RETURN u",
        "activate": False,
    }
    job = finished(api["admin"], api["admin"].post("/jobs", json=request).json())
    assert job["state"] == "succeeded", job["error"]
    assert ask(api["reader"], pairs)["model"] == card["id"]

    assert api["admin"].post("/models/temporal-gnn/activate").json()["active"]
    rest = ask(api["reader"], pairs)
    assert rest["model"] == job["result"]["id"]
    cli("models", "activate", card["id"])
    assert ask(api["reader"], pairs)["model"] == card["id"]
    by_kind = predicted(cli, pairs, "--model", "temporal-gnn")
    assert [float(row["like"]) for row in by_kind] == [row["like"] for row in rest["predictions"]]


def test_query_over_rest(api, card):
    body = {
        "cypher": "MATCH (u:User {id: $id}) RETURN u.id AS id, 'LOAD CSV' AS word",
        "parameters": {"id": "1"},
    }
    assert api["reader"].post("/query", json=body).json() == {
        "columns": ["id", "word"],
        "rows": [["1", "LOAD CSV"]],
        "truncated": False,
    }


def test_the_api_pages_example_gets_a_prediction(api, card):
    call = api["reader"].get("/openapi.json").json()["paths"]["/api/v1/predictions"]["post"]
    (example,) = call["requestBody"]["content"]["application/json"]["examples"].values()
    assert ask(api["reader"], **example["value"])["predictions"][0]["tweet_id"]


def test_demo_refuses_a_study_with_other_data(cli, card):
    assert "must not mix" in cli.fails("demo")
