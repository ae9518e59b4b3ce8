"""Each mistake gets one sentence: never a traceback, never a 500."""

import json

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.state import jobs
from tests.graphs import put

PAIR = {"user_id": "u", "tweet_id": "t"}


def problem(reply, status):
    assert (reply.status_code, reply.headers["Content-Type"]) == (
        status,
        "application/problem+json",
    )
    assert reply.json()["status"] == status
    return reply.json()["detail"]


def test_an_empty_graph_and_no_model(cli, db, api):
    assert "flockgraph load" in cli.fails("train", "engagement", "--model", "prior")
    assert jobs.latest(db, 1)[0]["state"] == "failed"
    assert "flockgraph train" in cli.fails("predict", "-", input="user_id,tweet_id\nu,t\n")
    assert "flockgraph train" in problem(
        api["reader"].post("/predictions", json={"pairs": [PAIR]}), 409
    )
    assert api["reader"].get("/models").json() == {"models": []}


def test_a_graph_without_times(cli, db):
    put(db, engagements=[(f"u{n}", "t", "like") for n in range(50)])
    assert "with a time" in cli.fails("train", "engagement", "--model", "prior")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--until", "soonish"], "'soonish' is not a clear time"),
        (["--since", "2024-02-01", "--until", "2024-01-01"], "must be earlier"),
        (["--model", "oracle"], "graph-gbt"),
        (["--live", "a while"], "length of time"),
        (["--set", "leaves"], "NAME=VALUE"),
        (["--model", "graph-gbt", "--set", "leaves=many"], "leaves is not valid"),
        (["--scope", "CREATE (u:User) RETURN u"], "read-only"),
    ],
)
def test_bad_training_options(cli, arguments, words):
    assert words in cli.fails("train", "engagement", *arguments)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("user_id,at\nu,2024-01-01\n", "tweet_id"),
        (
            "user_id,tweet_id,at\nu,t,2024-01-01\nu,t,teatime\n",
            "row 2, 'teatime' is not a clear time",
        ),
        ("user_id,tweet_id\nu,t\n,t\n", "Row 2 has no user_id"),
        ("user_id,tweet_id\nu,1.29E+18\n", "rounded"),
    ],
)
def test_bad_pairs_leave_the_output_file_alone(cli, tmp_path, text, words):
    (tmp_path / "out.csv").write_text("precious")
    assert words in cli.fails("predict", "-", "--out", tmp_path / "out.csv", input=text)
    assert (tmp_path / "out.csv").read_text() == "precious"


def test_unknown_names(cli, api):
    assert "no job 'x'" in cli.fails("jobs", "x")
    assert "no model '../x'" in cli.fails("models", "activate", "../x")
    for path in ("/jobs/x", "/jobs/x/predictions", "/models/x", "/nowhere"):
        problem(api["reader"].get(path), 404)
    problem(api["reader"].get("/predictions"), 405)
    assert "limit" in problem(api["reader"].get("/jobs?limit=0"), 400)


@pytest.mark.parametrize(
    ("path", "body", "words"),
    [
        ("/predictions", b"{", "Invalid JSON"),
        ("/predictions", b"\xff", "Invalid JSON"),
        ("/predictions", b"[" * 100_000, "Invalid JSON"),
        ("/predictions", {}, "pairs is not valid"),
        ("/predictions", {"pairs": [PAIR, {"user_id": "u"}]}, "pairs[1] is not valid: give either"),
        ("/predictions", {"pairs": [PAIR | {"user_id": 1.29e18}]}, "pairs[0].user_id"),
        ("/predictions", {"pairs": [PAIR | {"at": "teatime"}]}, "pairs[0].at is not valid"),
        ("/predictions", {"pairs": [PAIR], "writeback": True}, "writeback"),
        ("/query", {"cypher": "RETURN 1", "parameters": []}, "parameters"),
        ("/query", {"cypher": "MATCH (n) DETACH DELETE n"}, "read"),
        ("/jobs", {"task": "train-engagement", "until": "teatime"}, "not a clear time"),
        ("/jobs", {"task": "dance"}, "train-engagement"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_requests(api, path, body, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert words in problem(api["admin"].post(path, content=content), 400)


def test_tokens_and_roles(cli, api):
    url = str(api["reader"].base_url).rstrip("/")
    with httpx.Client(base_url=url, trust_env=False) as anyone:
        assert anyone.get(url.removesuffix("/api/v1") + "/healthz").status_code == 200
        for path, operations in anyone.get("/openapi.json").json()["paths"].items():
            for method in operations:
                for headers in ({}, {"Authorization": "Bearer ../x"}, {"Authorization": "Basic ="}):
                    route = path.removeprefix("/api/v1").replace("{number}", "1")
                    reply = anyone.request(method, route, headers=headers)
                    problem(reply, 401)
    writing = {"pairs": [PAIR], "write_back": True}
    assert "writer" in problem(api["reader"].post("/predictions", json=writing), 403)
    problem(api["writer"].post("/jobs", json={"task": "train-engagement"}), 403)
    problem(api["writer"].post("/models/x/activate"), 403)

    token = cli("token").stdout.strip()
    stored = [
        f"{file.name} {file.read_text()}" for file in (cli.home / "store" / "tokens").iterdir()
    ]
    assert stored and not any(token in text for text in stored)


def test_no_call_names_a_file_or_an_address_and_only_admins_delete_data(api):
    document = api["reader"].get("/openapi.json").json()
    requests = [call for calls in document["paths"].values() for call in calls.values()]
    names = {parameter["name"] for call in requests for parameter in call["parameters"]}
    for call in requests:
        body = call.get("requestBody", {}).get("content", {}).get("application/json", {})
        schema = body.get("schema", {})
        shared = document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2])
        names.update((shared or schema).get("properties", ()))
    assert {"max_spend", "pairs"} < names
    assert not names & {"out", "file", "files", "path", "url", "api_url", "shares", "rejects"}
    for call in ("DELETE /models/x", "POST /forget", "POST /export", "POST /collect/stop"):
        assert "admin" in problem(api["writer"].request(*call.split()), 403)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
moments = st.sampled_from(
    ["0001-01-01", "9999-12-31T23:59:59-23:00", "1969-12-31", 2**63, 1700000000]
)
odd_pair = st.fixed_dictionaries(
    {"user_id": st.just("1") | scalars},
    optional={
        "tweet_id": st.just("1000000001") | scalars,
        "at": moments | scalars,
        "tweet": st.fixed_dictionaries({"author_id": st.just("2"), "text": st.text()}),
    },
)


@given(st.lists(odd_pair, max_size=2), st.booleans())
def test_no_pair_causes_a_500(api, card, pairs, flag):
    body = json.dumps({"pairs": pairs, "explain": flag, "write_back": flag})
    assert api["admin"].post("/predictions", content=body).status_code in (200, 400)


def test_a_damaged_model_is_named(cli, card):
    (cli.home / "store" / "models" / card["id"] / "like-0.txt").write_text("tree")
    assert "damaged" in cli.fails("predict", "-", input="user_id,tweet_id\nu,t\n")
