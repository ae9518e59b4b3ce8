"""Only a true deletion bars an id, and only its author's notice deletes a post."""

from itertools import permutations

import pytest

from graph.ingest.batch import SCHEMAS
from graph.ingest.formats.text import RECORD
from graph.ingest.writer import write
from tests.graphs import batch, dump, put, put_rows, values, when
from tests.support import empty

NODES = "MATCH (n:User|Tweet|Hashtag) RETURN coalesce(n.id, n.tag) AS key ORDER BY key"
EDGES = "MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id, r.at ORDER BY a.id, type(r), b.id"


def keys(db):
    return [key for (key,) in values(db, NODES)]


@pytest.mark.parametrize(("kind", "id", "left"), [("user", "u", []), ("record", "t", ["u"])])
def test_a_reversible_delete_removes_the_data_and_bars_nothing(db, kind, id, left):
    rows = {"tweets": [("t", "u", 1, 1, "a")], "tags": [("t", "tag")]}
    rows["engagements"] = [("fan", "t", "like")]
    put(db, **rows)
    before = values(db, EDGES)
    put(db, **rows, deletes=[{"kind": kind, "id": id, "reversible": True}])
    assert keys(db) == ["fan", *left]
    put(db, **rows)
    assert values(db, EDGES) == before


def test_an_account_that_returned_keeps_what_is_newer_however_the_events_are_batched(db):
    events = [
        ("users", {"id": "u", "observed_at": 1, "description": "old"}),
        ("tweets", ("old", "u", 2, 2, "a")),
        ("follows", ("fan", "u", 3, "f1")),
        ("engagements", ("u", "p", "like", 3, "l1")),
        ("engagements", ("u", "q", "like", 4, "l2")),
        ("deletes", ("user", "u", None, None, True, 5)),
        ("users", {"id": "u", "observed_at": 6, "name": "new"}),
        ("tweets", ("new", "u", 7, 7, "b")),
        ("engagements", ("u", "q", "like", 8, "l2")),
    ]
    events = [
        (
            name,
            (row if isinstance(row, dict) else dict(zip(SCHEMAS[name], row, strict=False)))
            | {RECORD: n},
        )
        for n, (name, row) in enumerate(events)
    ]
    for event in events:
        put_rows(db, [event])
    assert values(db, EDGES) == [("u", "LIKED", "q", when(8)), ("u", "POSTED", "new", None)]
    assert values(db, "MATCH (u:User {id: 'u'}) RETURN u.name, u.description") == [("new", None)]
    expected = dump(db)
    for start_anew, rows in ((False, events[5:6]), (False, events), (True, events)):
        if start_anew:
            empty(db)
        put_rows(db, rows)
        assert dump(db) == expected


@pytest.mark.parametrize(("author", "left"), [("u", ["fan", "u"]), ("other", ["fan", "t", "u"])])
def test_only_its_authors_notice_deletes_a_post_in_any_order(db, author, left):
    rows = [
        ("tweets", ("t", "u", 1, 1, "a")),
        ("engagements", ("fan", "t", "like")),
        ("deletes", ("record", "t", author)),
    ]
    for order in permutations(rows):
        empty(db)
        for row in (*order, rows[0]):
            put_rows(db, [row])
        assert keys(db) == left
        assert values(db, "MATCH (t:Tombstone) RETURN count(t)") == [(int(author == "u"),)]


def test_only_its_owners_notice_deletes_a_retweet(db):
    retweets = [("u", "t", "retweet", 1, "r1"), ("v", "t", "retweet", 2, "r2")]
    notices = [("record", "r1", "u"), ("record", "r2", "u")]
    for order in permutations([{"engagements": retweets}, {"deletes": notices}]):
        empty(db)
        for tables in (*order, {"engagements": retweets}):
            put(db, **tables)
        assert values(db, EDGES) == [("v", "RETWEETED", "t", when(2))]


def test_a_retweet_with_a_posts_id_does_not_make_a_false_notice_true(db):
    put(db, tweets=[("t", "u")], deletes=[("record", "t", "other")])
    put(db, engagements=[("other", "p", "retweet", 1, "t")])
    put(db, deletes=[("record", "t", "other")])
    assert "t" in keys(db)


def test_naming_a_forgotten_author_deletes_a_stored_tweet_only_if_deleting_is_allowed(db):
    put(db, engagements=[("fan", "t", "like")], deletes=[("user", "gone")])
    rows = batch(tweets=[("t", "gone", 1, 1, "a"), ("fresh", "gone")], tags=[("t", "tag")])
    assert write(db, rows, may_delete=False).conflicts.rows() == [("t", "gone", None)]
    assert keys(db) == ["fan", "t"]
    write(db, rows)
    assert keys(db) == ["fan"]
