"""Loads keep their files as sources."""

import json
import os
import pty

import pytest

from graph.core.errors import Problem
from graph.ingest.formats import rows
from graph.ingest.load import load, sink
from graph.ingest.sources import batches, listing
from graph.snapshot.slice import Slice
from graph.state.store import Store
from tests.app.stack import s3
from tests.graph.ingest.formats.support import lines, v1_post
from tests.graph.ingest.sources.support import add, graph, names, unload
from tests.graphs import snapshot_of, values


def posts(first, last, by):
    return ["id,author_id,text", *(f"t{n},{by}{n},#{by}" for n in range(first, last))]


def test_a_load_that_was_interrupted_can_be_resumed_or_unloaded(db, store, save, monkeypatch):
    monkeypatch.setattr(rows, "PART_ROWS", 4)
    monkeypatch.setattr(sink, "BATCH_ROWS", 1)
    path = save("posts.jsonl", lines(*(v1_post(n, n) for n in range(1, 9))))

    def interrupt(step):
        if step.startswith("Writing") and db.value("MATCH (t:Tweet) RETURN count(t)") > 3:
            raise KeyboardInterrupt

    for is_resumed in (False, True):
        with pytest.raises(KeyboardInterrupt):
            load(db, [path], store=store, report=interrupt)
        assert [source["state"] for source in listing.listed(db, store)] == ["unfinished"]
        if is_resumed:
            assert load(db, [path], store=store).files[0].resumed > 0
            files = batches.files(store)
            load(db, [path], store=store)
            assert batches.files(store) == files
        unload(db, store, "posts.jsonl")
        assert (graph(db), store.names("sources")) == ([], [])


@pytest.mark.parametrize("batch_rows", [1, sink.BATCH_ROWS], ids=["written", "unwritten"])
def test_a_load_of_another_study_leaves_nothing(db, store, save, monkeypatch, batch_rows):
    monkeypatch.setattr(sink, "BATCH_ROWS", batch_rows)
    ours = [save("posts.csv", *posts(0, 30, "u")), save("labels.csv", "user_id,label", "u1,bot")]
    load(db, ours, store=store)
    before, files = graph(db), store.names("sources")
    theirs = [
        save("their-labels.csv", "user_id,label", "u1,human", "v1,bot"),
        save("their-posts.csv", *posts(5, 200, "v")),
    ]
    with pytest.raises(Problem, match=r"their-posts.csv .* another study: 25 of its 25 .*--study"):
        load(db, [ours[0], *theirs], store=store)
    assert (graph(db), store.names("sources"), names(db)) == (
        before,
        files,
        ["posts.csv", "labels.csv"],
    )


def test_a_few_other_authors_are_only_rejected(db, store, save):
    load(db, [save("ours.csv", *posts(0, 30, "u"))], store=store)
    fitting = save("fitting.csv", *posts(0, 5, "v"), *posts(30, 80, "u")[1:])
    assert load(db, [fitting], store=store).totals()["rejected"] == 5
    with pytest.raises(Problem, match="two studies"):
        load(db, [save("stray.csv", *posts(0, 1, "w"))], store=store)
    assert names(db) == ["ours.csv", "fitting.csv"]


def test_a_slice_by_source_has_its_posts_and_those_that_it_reposts(db, store, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_STORE", store.root)
    tweets = [("t1", "a", None, None, "the original"), ("t2", "a"), ("t3", "a")]
    add(db, store, "posts", users=[("a", None, "Ann")], tweets=tweets)
    repost = {"user_id": "b", "author_id": "@ann", "text": "the original"}
    add(db, store, "shares", reposts=[repost], engagements=[("b", "t2", "like")])
    add(db, store, "follows", follows=[("a", "b")])
    snapshot = snapshot_of(db)
    cut = Slice(sources=["shares"]).resolve(snapshot, db)
    assert snapshot.tweet_ids[cut.tweets].to_list() == ["t1", "t2"]
    with pytest.raises(Problem, match="follows gave none"):
        Slice(sources=["follows"]).resolve(snapshot, db)


@pytest.mark.slow
def test_sources_can_be_kept_in_s3(db, save, monkeypatch):
    with s3.bucket() as settings:
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        store = Store(f"{settings['FLOCKGRAPH_STORE']}-sources")
        load(db, [save("a.csv", *posts(0, 2, "u")), save("b.csv", *posts(1, 3, "u"))], store=store)
        assert all(source["bytes"] for source in listing.listed(db, store))
        unload(db, store, "a.csv")
        assert len({file.folder for file in batches.files(store)}) == 1
    assert values(db, "MATCH (t:Tweet) RETURN t.id ORDER BY t.id") == [("t1",), ("t2",)]


def test_the_command_shows_what_would_go_and_asks(cli, db, api, save):
    table = {"table": "follows", "rows": [{"follower_id": "a", "followed_id": "b"}]}
    assert api["writer"].post("/ingest", json=table).status_code == 200
    [source] = json.loads(cli("sources", "--json").stdout)
    assert api["reader"].get("/sources").json() == {"sources": [source]}
    assert api["writer"].post("/unload", json={"source": source["id"]}).status_code == 403
    assert api["admin"].post("/unload", json={"source": "nothing"}).status_code == 404

    message = cli.fails("unload", source["name"], input="y\n")
    assert message.endswith("2 users, 0 tweets and 1 edge; add --yes to go on.")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    assert "Unloaded" in cli("unload", source["id"], stdin=terminal).stdout
    os.close(keyboard), os.close(terminal)
    assert (graph(db), names(db)) == ([], [])
