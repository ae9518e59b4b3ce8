import io
import json

import numpy as np
import polars as pl
import pytest

from graph import jobs
from graph.counts import social_counts
from graph.errors import Problem
from graph.forgetting import user_ids
from graph.written_back import write_predictions
from ml.store import Store
from ml.text.cache import cached
from tests.graphs import put, snapshot_of, values
from tests.support import eventually
from workers.batch import fetch, stash
from workers.forget.places import clean_store

USER, POST, SINGLE = "918273645501", "918273645502", "918273645503"
SECRETS = (USER, POST, SINGLE, "Secret_Name", "words that must go", "lonelytag")
ROWS = {
    "users": [(USER, 0, "Secret_Name"), ("user_b", 0, "user_b")],
    "tweets": [
        {"id": POST, "author_id": USER, "created_at": 1, "text": "words that must go"},
        {"id": SINGLE, "author_id": "user_b", "created_at": 2, "reply_to_id": "stays"},
        {"id": "stays", "author_id": "user_b", "created_at": 0, "text": "words that stay"},
    ],
    "tags": [(POST, "lonelytag")],
    "mentions": [("stays", USER)],
    "follows": [("user_b", USER), ("user_b", "user_c")],
    "engagements": [(USER, "stays", "like", 3), ("user_b", POST, "like", 4)],
    "labels": [(USER, "bot")],
}


def found_in(data):
    if isinstance(data, bytes) and data[:4] in (b"PAR1", b"ARRO"):
        read = pl.read_parquet if data.startswith(b"PAR1") else pl.read_ipc
        data = read(io.BytesIO(data)).write_json()
    data = data if isinstance(data, bytes) else str(data).encode()
    return any(secret.lower().encode() in data.lower() for secret in SECRETS)


def traces(home, db):
    """Where a secret is, in the graph and in the home but for Neo4j's own files."""
    places = {
        path.relative_to(home).parts[0]
        for path in home.rglob("*")
        if path.is_file()
        and not path.is_relative_to(home / "neo4j")
        and found_in(path.read_bytes())
    }
    nodes = values(db, "MATCH (n) RETURN labels(n)[0], [key IN keys(n) | n[key]]")
    edges = values(db, "MATCH ()-[r]->() RETURN type(r), [key IN keys(r) | r[key]]")
    return places | {kind for kind, row in nodes + edges if any(map(found_in, row))}


def test_nothing_is_left_and_nothing_comes_back(cli, db, api, tmp_path, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_SNAPSHOT_DIR", str(cli.home / "snapshot"))
    store = Store(str(cli.home / "store"))
    put(db, **ROWS)
    snapshot_of(db)
    put(db, follows=[("user_c", "user_b")])
    snapshot_of(db)  # Keeps the one before it.
    pairs = pl.DataFrame({"user_id": [USER, "user_b", "user_b"], "tweet_id": ["stays", POST, "x"]})
    batch = stash(store, pairs)
    scores = dict.fromkeys(("like", "retweet", "reply", "quote"), 0.5)
    write_predictions(db, "m", pairs.with_columns(at=0, **scores))
    details = store.keep(json.dumps({"top": [{"user_id": USER, "name": "Secret_Name"}]}).encode())
    store.write("collect/ids.parquet", store.read(f"batches/{batch}.parquet"))
    card = {"id": "m", "task": "engagement", "name": "m", "trained_at": "2024-01-01T00:00:00Z"}
    store.save_model(
        card | {"request": {"scope": f"MATCH (u {{id: '{USER}'}}) RETURN u"}},
        {"state.json": json.dumps({"users": [USER, "user_b"]}).encode()},
    )
    with jobs.here(db, "load", {"files": [f"likers-{POST}.json"]}) as run:
        run.result = {"top_users": [{"user_id": USER, "screen_name": "Secret_Name"}]}
    db.write("CREATE (:Source {sha256: 's', query: 'from:secret_name', ids: [$id, '1']})", id=POST)
    (cli.home / "logs" / "rejects-1.csv").write_text(f"a.csv,2,2,tweet {POST} has another author")
    encoded = []

    def embed():
        texts = ["words that must go", "words that stay"]
        cached("test", texts, lambda new: encoded.append(new) or np.ones((len(new), 2)))

    embed()
    before = {"snapshot", "store", "logs", "User", "Tweet", "Hashtag", "REPLIED", "Job", "Source"}
    assert traces(cli.home, db) >= before | {"Change"}

    notice = {"id": SINGLE, "action": "delete", "reason": "deleted"}
    (tmp_path / "results.jsonl").write_text(json.dumps(notice))
    asked = ("forget", "--user", "@secret_name", "--tweets", tmp_path / "results.jsonl", "--json")
    assert json.loads(cli(*asked, "--dry-run").stdout) == {"users": 1, "tweets": 2, "unknown": 0}
    result = json.loads(cli(*asked).stdout)
    assert (result["users"], result["tweets"], result["edges"]) == (1, 2, 9)

    assert traces(cli.home, db) == set()
    assert values(db, "MATCH ()-[p:PREDICTED]->() RETURN p") == []
    assert fetch(store, batch).rows() == [("user_b", "x")]
    assert pl.read_parquet(store.read("collect/ids.parquet")).height == 3
    assert json.loads(store.read(f"files/{details}")) == {"top": []}
    assert values(db, "MATCH (s:Source) RETURN s.ids") == [(["1"],)]
    state = store.model_files(store.find_model("m"))["state.json"]
    assert json.loads(state)["users"][1] == "user_b"
    embed()
    assert encoded[1:] == [["words that must go"]]

    counts = social_counts(db)
    put(db, **ROWS)
    assert social_counts(db) == counts
    assert snapshot_of(db).tweet_ids.to_list() == ["stays"]
    assert traces(cli.home, db) == set()


def test_admins_forget_over_rest_even_what_is_yet_to_come(db, api):
    did = "did:plc:abc"
    rows = {"engagements": [("user_b", f"at://{did}/app.bsky.feed.post/1", "like")]}
    put(db, **rows)
    body = {"users": [did], "tweets": ["later"]}
    assert api["writer"].post("/forget", json=body).status_code == 403
    assert api["admin"].post("/forget", json={}).status_code == 400
    assert api["admin"].post("/forget", json={"users": ["@nobody"]}).status_code == 404
    reply = api["admin"].post("/forget", json=body)
    assert reply.status_code == 202 and did not in reply.text
    eventually(lambda: jobs.get(db, reply.json()["id"])["state"] in jobs.FINISHED, 120)
    assert jobs.get(db, reply.json()["id"])["result"]["unknown"] == 2
    put(db, **rows, users=[(did,)], tweets=[("later", "user_b")])
    assert values(db, "MATCH (n:User|Tweet) RETURN n.id") == [("user_b",)]


def test_a_handle_is_never_taken_for_an_id_or_guessed_at(db):
    put(db, users=[("1", 0, "twice"), ("2", 0, "Twice"), ("3", 0, "once"), ("4", 0, "3")])
    assert user_ids(db, ["@Once", "3", "5"]) == ["3", "3", "5"]
    for name in ("once", "@twice"):
        with pytest.raises(Problem, match="give the id"):
            user_ids(db, [name])


def test_a_damaged_table_goes_whole(tmp_path):
    store = Store(str(tmp_path))
    store.write("batches/cut.parquet", f"PAR1{USER}".encode())
    assert clean_store(store, masker=None) == 1
    assert store.read("batches/cut.parquet") is None
