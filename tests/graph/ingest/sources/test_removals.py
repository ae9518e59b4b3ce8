"""Deletes, `forget` and expiry reach the batches."""

import json

from graph.forgetting import Ids
from graph.ingest.load import load
from graph.ingest.sources import batches, expiry
from graph.ingest.sources.collecting import Recorder
from graph.ingest.writer.expiry import sweep
from graph.state import jobs
from tests.graph.ingest.sources.support import add, graph, kept_text, unload
from tests.graphs import batch, ms, values
from workers import forget

HEADER = "id,author_id,text,reply_to_id"


def texts(db):
    return values(db, "MATCH (t:Tweet) RETURN t.text ORDER BY t.id")


def test_a_deleted_text_leaves_the_batches_and_an_unload_only_lifts_the_bar(db, store, save):
    notice = {"delete": {"status": {"id_str": "1", "user_id_str": "7"}}}
    posts = save("posts.csv", HEADER, "1,7,secret words #secret,", "2,8,an answer,1")
    notices = [save(f"notices-{n}.jsonl", *[json.dumps(notice)] * n) for n in (1, 2)]
    for path in (posts, *notices, posts):
        load(db, [path], store=store)
    assert "secret" not in kept_text(store) and "an answer" in kept_text(store)

    assert unload(db, store, "notices-1.jsonl")["deletes"] == 0
    assert unload(db, store, "notices-2.jsonl")["deletes"] == 2
    assert texts(db) == [("an answer",)]
    load(db, [posts], store=store)
    assert texts(db) == [("secret words #secret",), ("an answer",)]
    unload(db, store, "posts.csv")
    assert graph(db) == []


def test_a_load_leaves_a_running_collection_s_deletes_to_it(db, store, save):
    Recorder(db, store, "bluesky").write(batch(tweets=[("1", "7", None, None, "secret")]))
    Recorder(db, store, "bluesky").write(batch(deletes=[("record", "1")]))
    with jobs.here(db, "collect-bluesky", {}):
        load(db, [save("first.csv", HEADER, "2,8,hello,")], store=store)
    assert "secret" in kept_text(store)
    load(db, [save("second.csv", HEADER, "3,8,again,")], store=store)
    assert "secret" not in kept_text(store)


def test_what_was_forgotten_stays_barred_and_is_in_no_batch(db, store, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_STORE", store.root)
    rows = {
        "users": [("secret_user", 0, "Secret_Name")],
        "tweets": [
            {
                "id": "secret_post",
                "author_id": "secret_user",
                "text": "secret words that are long enough to match",
            },
            {"id": "answer", "author_id": "b", "reply_to_id": "secret_post"},
        ],
        "tags": [("secret_post", "secret")],
        "mentions": [{"tweet_id": "answer", "handle": "secret_name"}],
        "engagements": [("c", "secret_post", "like", 1)],
        "labels": [("secret_user", "bot")],
        "ties": [("c", "@secret_name", "reply")],
        "reposts": [
            {"user_id": "c", "author_id": "@secret_name", "text": "secret again"},
            {"user_id": "d", "text": "secret words that are long enough to…"},
            {"user_id": "d", "text": "words that stay"},
        ],
    }
    add(db, store, "posts", **rows)
    add(db, store, "notice", deletes=[("record", "secret_like")])
    forget.erase(db, Ids(["secret_user"], ["secret_like"]))
    assert "secret" not in kept_text(store).lower() and "words that stay" in kept_text(store)
    assert unload(db, store, "notice")["deletes"] == 0
    unload(db, store, "posts")
    assert values(db, "MATCH (n:!(Counter|Change|Migration|Job)) RETURN DISTINCT labels(n)") == [
        (["Tombstone"],)
    ]


def test_an_account_that_returned_keeps_only_what_is_newer_than_its_deletion(db, store):
    stream = Recorder(db, store, "bluesky")
    for at, word in ((1, "old"), (9, "new")):
        tables = {
            "users": [("a", at, None, f"{word} name")],
            "tweets": [(f"{word} post", "a", at, at, f"{word} text")],
            "follows": [("a", "b", at, f"{word} follow")],
        }
        stream.write(batch(**tables), streamed=True)
        if word == "old":
            stream.write(batch(deletes=[("user", "a", None, None, True, 5)]), streamed=True)
    stream.tidy(now=True)
    assert "old" not in kept_text(store) and kept_text(store).count("new") == 4
    unload(db, store, "bluesky")
    assert values(db, "MATCH (n:User|Tweet) RETURN n.id") == []


def test_expiry_reaches_the_batches_and_what_an_unloaded_file_had_kept(db, store):
    def post(id, at):
        return {"tweets": [(id, "a", at, at, f"{id} text")], "tags": [(id, f"{id} tag")]}

    def expire():
        list(sweep(db, ms(5)))
        expiry.expire(db, store, ms(5))

    stream = Recorder(db, store, "bluesky")
    for tables in (post("old", 1), post("shared", 1), post("new", 9)):
        stream.write(batch(**tables), streamed=True)
    likes = [("early", "old", "like", 2), ("late", "old", "like", 8)]
    stream.write(batch(engagements=likes), streamed=True)
    stream.tidy(now=True)
    assert sorted(file.table for file in batches.files(store)) == ["engagements", "tags", "tweets"]
    add(db, store, "file", **post("shared", 1))
    unload(db, store, "file")
    expire()
    assert texts(db) == [("new text",), (None,)]
    for words in ("old text", "old tag", "shared", "early"):
        assert words not in kept_text(store)
    unload(db, store, "bluesky")
    assert graph(db) == []
