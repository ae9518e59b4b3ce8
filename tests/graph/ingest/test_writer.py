from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import graph.ingest.writer
from graph.core.errors import Problem
from graph.core.lookups import social_counts
from graph.core.migrate import migrate
from graph.ingest.writer.transaction import transact
from tests.graphs import (
    DAY,
    any_row,
    assert_any_order_gives_one_graph,
    batch,
    dump,
    ms,
    put,
    values,
    when,
)
from tests.support import empty


@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(any_row, min_size=12, max_size=24), st.randoms())
def test_any_order_split_or_repeat_gives_one_graph(db, rows, random):
    assert_any_order_gives_one_graph(db, rows, random, repeats=4)


def test_ids_stay_text_and_referred_ids_become_stubs(db):
    put(db, engagements=[("007", "1e3", "like", 5)], follows=[("007", "x'}) DETACH DELETE (n")])
    assert values(db, "MATCH (n:User|Tweet) RETURN properties(n) ORDER BY n.id") == [
        ({"id": "007"},),
        ({"id": "1e3"},),
        ({"id": "x'}) DETACH DELETE (n"},),
    ]
    assert values(db, "MATCH ()-[r:LIKED]->() RETURN r.at = datetime('2024-01-01T00:00:05Z')") == [
        (True,)
    ]
    assert values(db, "MATCH ()-[r:FOLLOWS]->() RETURN properties(r)") == [({},)]


def test_an_edge_keeps_its_earliest_time_and_goes_with_its_last_record(db):
    edge = "MATCH ()-[r:RETWEETED]->() RETURN r.at, r.records"
    rows = [("u", "t", "retweet", 9, "r9"), ("u", "t", "retweet", 3, "r3")]
    put(db, engagements=[*rows, ("u", "t", "retweet", None, "r0")])
    assert values(db, edge) == [(when(3), ["r0", "r3", "r9"])]
    put(db, deletes=[("record", "r3", "u")])
    assert values(db, edge) == [(when(9), ["r0", "r9"])]
    put(db, deletes=[("record", "r9"), ("record", "r0")])
    put(db, engagements=rows)
    assert values(db, edge) == []
    assert "r9" not in str(values(db, "MATCH (t:Tombstone) RETURN t.hash"))


def test_a_reply_that_quotes_implies_four_edges(db):
    tweet = {"id": "t", "author_id": "u", "created_at": 7, "reply_to_id": "p", "quote_of_id": "q"}
    put(db, tweets=[tweet, {"id": "p", "author_id": "v"}])
    assert values(
        db, "MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id, r.at ORDER BY type(r), a.id"
    ) == [
        ("u", "POSTED", "t", None),
        ("v", "POSTED", "p", None),
        ("u", "QUOTED", "q", when(7)),
        ("t", "QUOTE_OF", "q", None),
        ("u", "REPLIED", "p", when(7)),
        ("t", "REPLY_TO", "p", None),
    ]
    assert values(db, "MATCH (t:Tweet) RETURN t.id, t.type ORDER BY t.id") == [
        ("p", None),
        ("q", None),
        ("t", "reply"),
    ]


def test_each_field_keeps_its_newest_observation_and_counts_the_first_of_each_day(db):
    for row in [
        {"observed_at": DAY + 9, "followers_count": 30},
        {"observed_at": DAY, "followers_count": 20, "name": "new"},
        {"observed_at": 5, "followers_count": 10, "name": "old", "description": "kept"},
        {"name": "zzz undated"},
    ]:
        put(db, users=[{"id": "u", **row}])
    query = (
        "MATCH (u:User) RETURN u.followers_count, u.name, u.description, u.observed_at, u.history"
    )
    assert values(db, query) == [
        (30, "new", "kept", when(DAY + 9), [ms(5), 10, *[-1] * 6, ms(DAY), 20, *[-1] * 6])
    ]


def test_only_labels_are_last_write_wins(db):
    put(db, labels=[("u", "human", "train"), ("u", "bot")])
    assert values(db, "MATCH (u) WHERE u.id = 'u' RETURN u.label, u.split") == [("bot", "train")]
    put(db, labels=[("u", "human")])
    assert values(db, "MATCH (u) WHERE u.id = 'u' RETURN u.label, u.split") == [("human", "train")]


def test_a_mention_stays_a_handle_until_its_user_arrives(db):
    mentions = "MATCH (t)-[:MENTIONS]->(u:User) RETURN t.id, u.id ORDER BY t.id"
    put(db, mentions=[("t1", None, "User_A")])
    assert values(db, mentions) == []
    assert social_counts(db)["User"] == 0
    put(db, users=[("1", 0, "user_a"), ("1", 9, "renamed")])
    put(db, mentions=[("t2", None, "USER_A")])
    assert values(db, mentions) == [("t1", "1"), ("t2", "1")]


def test_a_known_tweet_with_another_author_is_refused(db):
    put(db, tweets=[("t", "u")])
    written = put(db, tweets=[{"id": "t", "author_id": "v", "text": "other"}], tags=[("t", "x")])
    assert written.conflicts.rows() == [("t", "v", "u")]
    assert values(db, "MATCH (a)-[r]->(t) RETURN a.id, type(r), t.text") == [("u", "POSTED", None)]


def test_deleting_a_hub_takes_its_tweets_and_their_hashtags(db, monkeypatch):
    monkeypatch.setattr(graph.ingest.writer, "NODE_ROWS", 7)
    rows = {
        "tweets": [("t", "hub")],
        "tags": [("t", "only")],
        "engagements": [(f"fan{n}", "t", "like") for n in range(30)],
    }
    put(db, **rows)
    put(db, deletes=[("user", "hub")])
    put(db, **rows)
    assert {name: n for name, n in social_counts(db).items() if n} == {"User": 30}


def test_writers_side_by_side_double_nothing(db):
    rows = [(f"u{n % 50}", f"t{n % 7}", "like", n) for n in range(350)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: put(db, engagements=rows[n * 50 :] + rows[: n * 50]), range(4)))
    assert {k: n for k, n in social_counts(db).items() if n} == {
        "User": 50,
        "Tweet": 7,
        "LIKED": 350,
    }


def test_migrations_apply_once_and_a_newer_graph_is_refused(db):
    assert migrate(db) == []
    db.write("MATCH (m:Migration) DELETE m")
    assert migrate(db)[0] == 1
    assert migrate(db) == []
    db.write("CREATE (:Migration {version: 999})")
    try:
        with pytest.raises(Problem, match="newer flockgraph"):
            migrate(db)
    finally:
        db.write("MATCH (m:Migration {version: 999}) DELETE m")


@pytest.mark.parametrize("disturbed", [False, True])
def test_a_write_in_slices_doubles_no_edge(db, monkeypatch, disturbed):
    """New, small and large targets; pairs that are stored, repeated or overtaken."""
    stored = [(f"u{n}", "hub", "like", 9) for n in range(60)] + [("u1", "small", "like", 9)]
    rows = [(f"u{n}", t, "like", 5) for n in range(6) for t in ("hub", "small", "new")]
    rows += [("u2", "new", "like", 3)] * 5
    put(db, engagements=stored + rows)
    expected = dump(db)
    empty(db)
    put(db, engagements=stored)

    def overtake(done, total):
        if disturbed and done == 8:
            put(db, engagements=[("u5", "new", "like", 7)])

    monkeypatch.setattr(graph.ingest.writer, "EDGE_ROWS", 4)
    graph.ingest.writer.write(db, batch(engagements=rows), overtake)
    assert dump(db) == expected


def test_a_plan_from_an_empty_graph_reads_each_edge_once(db):
    def read_edges():
        plans = []

        def profile(tx):
            tx.single = lambda query, **values: plans.append(
                tx._tx.run(f"PROFILE {query}", values).consume().profile
            )
            tx.for_edges(pl.Series(edges), "SET r.place = i")

        transact(db, profile)
        return hits(plans[0])

    def hits(step):
        return step["dbHits"] + sum(map(hits, step.get("children", [])))

    edges = [0]
    read_edges()
    put(db, follows=[(f"u{n}", "v") for n in range(200)])
    edges = db.value("MATCH ()-[r:FOLLOWS]->() RETURN collect(id(r))")[::-1]
    assert read_edges() < 10 * len(edges)
    assert db.value("MATCH ()-[r]->() WITH r ORDER BY r.place RETURN collect(id(r))") == edges
