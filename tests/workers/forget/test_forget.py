import io
import json
import os
import pty
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import polars as pl
import pytest

from app.cli.calls import follow
from app.stack import rebuild
from app.stack.home import Home
from graph import forgetting
from graph.core.errors import Down, Problem
from graph.core.lookups import social_counts
from graph.forgetting import NOBODY, Ids, user_ids
from graph.ingest.formats.entities import digest
from graph.ingest.formats.removals import listed
from graph.results.written_back import write_predictions
from graph.state import jobs
from graph.state.store import Store
from ml.core.registry import Registry
from ml.text.cache import cached
from tests.graphs import dump, put, snapshot_of, values
from workers import forget
from workers.forget.cleaning import clean_store
from workers.learning.batch import fetch, stash

USER, POST, SINGLE = "918273645501", "918273645502", "918273645503"
SECRETS = (USER, POST, SINGLE, "Secret_Name", "words that must go", "lonelytag")
ROWS = {
    "users": [(USER, 0, "Secret_Name"), ("user_b", 0, "user_b")],
    "tweets": [
        {"id": POST, "author_id": USER, "created_at": 1, "text": "words that must go"},
        {"id": SINGLE, "author_id": "user_b", "created_at": 2, "reply_to_id": "stays"},
        {"id": "stays", "author_id": "user_b", "created_at": 0, "text": "words that stay"},
        {"id": "copy", "author_id": "user_b", "text": "RT @secret_name: words that must go"},
    ],
    "tags": [(POST, "lonelytag")],
    "mentions": [("stays", USER), {"tweet_id": "stays", "handle": "secret_name"}],
    "follows": [("user_b", USER), ("user_b", "user_c")],
    "engagements": [(USER, "stays", "like", 3), ("user_b", POST, "like", 4)],
    "labels": [(USER, "bot")],
}


def found_in(data):
    if isinstance(data, bytes) and data[:4] in (b"PAR1", b"ARRO"):
        read = pl.read_parquet if data.startswith(b"PAR1") else pl.read_ipc
        data = read(io.BytesIO(data)).write_json()
    data = (data if isinstance(data, bytes) else str(data).encode()).lower()
    return any(secret.lower().encode() in data for secret in SECRETS)


def traces(home, db):
    """Where a secret is, in the graph and in the files of the home."""
    places = set()
    for path in home.rglob("*"):
        place = path.relative_to(home).parts[0]
        with suppress(FileNotFoundError, IsADirectoryError):
            if place not in places and found_in(path.read_bytes()):
                places.add(place)
    nodes = values(db, "MATCH (n) RETURN labels(n)[0], [key IN keys(n) | n[key]]")
    edges = values(db, "MATCH ()-[r]->() RETURN type(r), [key IN keys(r) | r[key]]")
    return places | {kind for kind, row in nodes + edges if any(map(found_in, row))}


def own_things(db):
    """What the study's owner has added over Bolt, every index, and a name not yet in use."""
    indexes = "SHOW INDEXES YIELD type, state, createStatement AS c WHERE type <> 'LOOKUP'"
    listings = (indexes, "CALL db.propertyKeys() YIELD propertyKey AS k WHERE k = 'gaps' RETURN k")
    return [row for row in dump(db) if "'Own'" in row], [sorted(values(db, q)) for q in listings]


def keep_writing(db, stop):
    """Write over Bolt until told to stop, and return the numbers that were acknowledged."""
    acknowledged, number = set(), 0
    while not stop.wait(0.1):
        with suppress(Down), db.session(write=True) as session:
            session.run("CREATE (:Meanwhile {number: $n})", n=(number := number + 1)).consume()
            acknowledged.add(number)
    return acknowledged


@pytest.fixture
def own_index(db):
    db.write("CREATE FULLTEXT INDEX own_words FOR (t:Tweet) ON EACH [t.text]")
    yield
    db.write("DROP INDEX own_words")


@pytest.fixture
def in_the_home(cli, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    monkeypatch.setenv("FLOCKGRAPH_SNAPSHOT_DIR", str(cli.home / "snapshot"))


@pytest.mark.slow
def test_nothing_is_left_and_nothing_comes_back(cli, db, own_index, in_the_home, tmp_path):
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
    Registry(store).save(
        card | {"request": {"scope": f"MATCH (u {{id: '{USER}'}}) RETURN u"}},
        {"state.json": json.dumps({"users": [USER, "user_b"]}).encode()},
    )
    with jobs.here(db, "load", {"files": [f"likers-{POST}.json"]}) as run:
        run.result = {"top_users": [{"user_id": USER, "screen_name": "Secret_Name"}]}
    db.write("CREATE (:Source {sha256: 's', query: 'from:secret_name', ids: [$id, '1']})", id=POST)
    (cli.home / "logs" / "rejects-1.csv").write_text(f"a.csv,2,2,tweet {POST} has another author")
    (cli.home / "reports").mkdir(exist_ok=True)
    (cli.home / "reports" / "1.html").write_text("<td>Secret_Name</td>")
    db.write("CREATE (a:Own {day: date(), none: []})-[:OWN {at: point({x: 1, y: 2})}]->(a)")
    own, encoded = own_things(db), []

    def embed():
        texts = ["words that must go", "words that stay"]
        cached("test", texts, lambda new: encoded.append(new) or np.ones((len(new), 2)))

    embed()
    before = {"snapshot", "store", "logs", "User", "Tweet", "Hashtag", "REPLIED", "Job", "Source"}
    assert traces(cli.home, db) >= before | {"Change", "Handle", "neo4j", "reports"}

    notice = {"id": SINGLE, "action": "delete", "reason": "deleted"}
    (tmp_path / "results.jsonl").write_text(json.dumps(notice))
    asked = ("forget", "--user", "@secret_name", "--tweets", tmp_path / "results.jsonl", "--json")
    counts = {"users": 1, "tweets": 3, "copies": 1, "unknown": 0}
    assert json.loads(cli(*asked, "--dry-run").stdout) == counts
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(keep_writing, db, stop := threading.Event())
        try:
            result = json.loads(cli(*asked, "--yes").stdout)
        finally:
            stop.set()
    assert result.items() >= (counts | {"edges": 10, "remains": None}).items()

    written = {number for (number,) in values(db, "MATCH (m:Meanwhile) RETURN m.number")}
    assert written >= writing.result() > set()
    assert own_things(db) == own
    assert traces(cli.home, db) == set()
    assert values(db, "MATCH ()-[p:PREDICTED]->() RETURN p") == []
    assert fetch(store, batch).rows() == [("user_b", "x")]
    assert pl.read_parquet(store.read("collect/ids.parquet")).height == 3
    assert json.loads(store.read(f"files/{details}")) == {"top": []}
    assert values(db, "MATCH (s:Source) RETURN s.ids") == [(["1"],)]
    state = Registry(store).files(Registry(store).find("m"))["state.json"]
    assert json.loads(state)["users"][1] == "user_b"
    embed()
    assert encoded[1:] == [["words that must go"]]

    counts = social_counts(db)
    put(db, **ROWS)
    assert social_counts(db) == counts
    assert snapshot_of(db).tweet_ids.to_list() == ["stays"]
    # The tweet that stays names the handle again.
    assert traces(cli.home, db) <= {"Handle", "neo4j"}


@pytest.mark.slow
def test_admins_forget_over_rest_even_what_is_yet_to_come(cli, db, api):
    did = "did:plc:abc"
    rows = {"engagements": [("user_b", f"at://{did}/app.bsky.feed.post/1", "like")]}
    put(db, **rows)
    body = {"users": [did], "tweets": ["later"]}
    assert api["writer"].post("/forget", json=body).status_code == 403
    assert api["admin"].post("/forget", json={}).status_code == 400
    assert api["admin"].post("/forget", json={"users": ["@nobody"]}).status_code == 404
    # Nothing can be made where the copy belongs, as on a full disk.
    (obstacle := cli.home / "neo4j" / "rebuilding").touch()
    try:
        reply = api["admin"].post("/forget", json=body)
        job = follow(db, reply.json()["id"], 300)
    finally:
        obstacle.unlink()
    assert reply.status_code == 202 and did not in reply.text
    assert job["state"] == "failed" and "could not be rebuilt" in job["error"]
    put(db, **rows, users=[(did,)], tweets=[("later", "user_b")])
    assert values(db, "MATCH (n:User|Tweet) RETURN n.id") == [("user_b",)]


@pytest.mark.parametrize("step", ["forget.handles.drop", "runtime.host.rebuild_neo4j"])
@pytest.mark.slow
def test_a_retried_job_reports_what_all_its_attempts_removed(db, in_the_home, monkeypatch, step):
    def fail(*_):
        raise Down("Neo4j went away.")

    put(db, **ROWS)
    stash(Store(), pl.DataFrame({"user_id": [USER, "user_b"]}))
    with jobs.here(db, forget.TASK, forget.prepare(Store(), Ids([USER], [SINGLE]), NOBODY)) as job:
        with monkeypatch.context() as patch, pytest.raises(Down):
            patch.setattr(f"workers.{step}", fail)
            forget.run(db, job)
        # As in another process, which has only the job's node.
        result = forget.run(db, jobs.Run(job.id, job.parameters))
    assert (
        result.items() >= {"users": 1, "tweets": 3, "copies": 1, "unknown": 0, "edges": 10}.items()
    )
    assert result["files"] >= 2 and result["remains"] == forget.OUTSIDE


def test_a_file_of_ids_is_not_forgotten_unasked(cli, db, tmp_path):
    put(db, users=[("1",), ("2",)], tweets=[("t", "1")])
    (file := tmp_path / "labels.csv").write_text("user_id,label\n1,bot\n2,human\n")
    before, asked = dump(db), ("forget", "--user", "1", "--users", file)
    message = cli.fails(*asked, input="y\n")
    assert "2 users and 1 tweets" in message and "--yes" in message
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    assert "Nothing was changed" in cli(*asked, stdin=terminal, check=False).stderr
    os.close(keyboard), os.close(terminal)
    assert dump(db) == before


def test_a_protected_account_loses_its_data_and_may_return(cli, db, in_the_home, tmp_path):
    put(db, **ROWS)
    before = dump(db)
    notice = {"id": USER, "action": "delete", "reason": "protected"}
    (file := tmp_path / "results.jsonl").write_text(json.dumps(notice))
    barred, hidden = listed(file, "users", trust_ids=False)
    store = Store()
    batch = stash(store, pl.DataFrame({"user_id": [USER, "user_b"]}))
    counts = forget.erase(db, Ids(barred, []), Ids(hidden, []))
    assert (counts["users"], counts["tweets"]) == (1, 2)
    assert not any(map(found_in, (row for row in dump(db) if SINGLE not in row)))
    assert fetch(store, batch).rows() == [("user_b",)]
    put(db, **ROWS)
    assert [row for row in dump(db) if "Notice" not in row] == before


def test_copies_are_told_from_other_people_s_words(db):
    text = "a sentence that is long enough to be told from others"
    of_the_tweet = {
        "whole": f"RT @Author: {text}",
        "cut": f"RT @author: {text[:30]}…",
        "commented": f"So true RT @author: {text} #wow",
        "earlier handle": f"RT @unheard_of: {text}",
        digest("@unheard_of", text): text,
    }
    of_the_user = {"other": "RT @author: more", digest("@author", "more"): "more"}
    neither = {
        "same words": text,
        "of the same words": f"RT @third: {text}",
        "same start": f"RT @unheard_of: {text[:30]} and another end",
        "longer handle": "RT @authority: more",
        "mention": "@author: more",
        "shared handle": "RT @second: more",
    }
    texts = of_the_tweet | of_the_user | neither
    put(
        db,
        users=[("a", 0, "second"), ("a", 1, "author"), ("b", 1, "second"), ("c", 1, "third")],
        tweets=[{"id": id, "text": text} for id, text in texts.items()]
        + [{"id": "original", "author_id": "a", "text": text}],
    )
    expected = set(of_the_tweet)
    assert set(forgetting.plan_removal(db, Ids([], ["original"]), NOBODY).barred_copies) == expected
    reach = forgetting.plan_removal(db, Ids(["a"], []), NOBODY)
    assert (set(reach.barred_copies), reach.handles) == ({*expected, *of_the_user}, {"author"})


def test_an_outside_neo4j_is_left_running(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_NEO4J_URI", "bolt://127.0.0.1:1")
    assert not rebuild.request(Home(tmp_path, "study"))
    assert list(tmp_path.iterdir()) == []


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
