"""What files without ids hold: users known by handle, reposts, ties and the user's own columns."""

from itertools import permutations

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import graph.ingest.writer
from graph.core.lookups import social_counts
from graph.ingest.batch import Batch
from graph.ingest.fields import own_property
from graph.ingest.writer import expiry, write
from graph.query.export import privacy
from graph.query.handles import id_of
from tests.graphs import (
    assert_any_order_gives_one_graph,
    batch,
    dump,
    ms,
    put,
    scraped_row,
    values,
    when,
)
from tests.support import empty

POST = "1366531214529269761"
TEXT = "The old bridge opens again on Friday #roads https://t.co/abc"
USERS = "MATCH (u:User) RETURN u.id ORDER BY u.id"
AUTHORS = "MATCH (u)-[:POSTED]->(t) RETURN u.id, t.id ORDER BY t.id"
RETWEETS = "MATCH (u)-[r:RETWEETED]->(t) RETURN u.id, t.id ORDER BY u.id, t.id"
ANN = {"id": "1", "screen_name": "Ann"}


def post(id=POST, author="1", text=TEXT, at=0):
    return {"id": id, "author_id": author, "text": text, "created_at": at}


def repost(user="2", text=TEXT, author="@ann", **more):
    return {"user_id": user, "author_id": author, "text": text, "at": 9, **more}


def in_every_order(db, *steps):
    """Write the steps, each a dict of tables, in every order. All must give one graph."""
    graphs = []
    for order in permutations(steps):
        empty(db)
        for tables in order:
            put(db, **tables)
        graphs.append(dump(db))
    assert graphs == graphs[:1] * len(graphs)


_DELETES = st.sampled_from([("record", "r1"), ("user", "b"), ("user", "@bob")])


@settings(max_examples=5, phases=[Phase.generate])
@given(
    st.lists(scraped_row, min_size=16, max_size=24), st.lists(_DELETES, max_size=1), st.randoms()
)
def test_any_order_split_or_repeat_gives_one_graph(db, rows, deletes, random):
    if deletes:  # A deleted post's reposts are only barred if they came before the delete.
        rows = [row for row in rows if row[1].get("id") != "10000000002"]
    rows += [("deletes", row) for row in deletes]
    assert_any_order_gives_one_graph(db, rows, random, repeats=3)


@pytest.mark.parametrize("edge_rows", [50_000, 2])
def test_all_that_a_handle_did_moves_to_its_id(db, monkeypatch, edge_rows):
    monkeypatch.setattr(graph.ingest.writer, "EDGE_ROWS", edge_rows)

    def tables(ann):
        return {
            "users": [{"id": ann, "screen_name": "Ann", "observed_at": 1, "followers_count": 7}],
            "tweets": [post(author=ann) | {"reply_to_id": "p"}],
            "mentions": [("m", ann), ("n", None, "ANN")],
            "follows": [(ann, "2", 3), ("2", ann, 4)],
            "ties": [("2", ann, "reply", 3.0)],
            "labels": [(ann, "bot")],
        }

    profile = [ANN | {"observed_at": 200_000, "followers_count": 8}]
    put(db, **tables("1"))
    put(db, users=profile)
    expected = dump(db)
    empty(db)
    put(db, **tables("@ann"))
    assert (values(db, USERS), id_of(db, "@ANN")) == ([("2",), ("@ann",)], "@ann")
    put(db, users=profile)
    assert (dump(db), id_of(db, "@ann")) == (expected, "1")


def test_a_post_under_an_old_handle_and_an_id_shows_them_to_be_one_user(db):
    in_every_order(
        db,
        {"tweets": [post(author="@old"), post("7", "@old")]},
        {"tweets": [post()]},
        {"users": [ANN | {"observed_at": 0}]},
    )
    assert values(db, AUTHORS) == [("1", POST), ("1", "7")]
    assert values(db, "MATCH (u:User) RETURN u.screen_name") == [("Ann",)]


def test_a_row_number_as_a_posts_id_is_no_such_proof(db):
    put(db, tweets=[post("7", "@old")])
    assert put(db, tweets=[post("7")]).conflicts.rows() == [("7", "1", "@old")]


def test_a_handle_that_two_ids_have_held_stays_a_user_of_its_own(db):
    holders = [ANN, ANN | {"id": "2"}]
    by_handle = {"users": holders, "tweets": [post(author="@ann"), post("7", "@ann")]}
    in_every_order(db, by_handle, {"users": holders, "tweets": [post()]})
    assert values(db, AUTHORS) == [("1", POST), ("@ann", "7")]


def test_an_x_handle_is_not_the_bluesky_handle_that_starts_with_it(db):
    put(db, tweets=[post(author="@ann")], users=[("did:plc:a", 0, "ann.bsky.social")])
    assert values(db, USERS) == [("@ann",), ("did:plc:a",)]


@pytest.mark.parametrize("name", ["1", "@ann"])
def test_a_forgotten_account_comes_back_under_neither_name(db, name):
    by_handle = {"tweets": [post(author="@ann")], "follows": [("@ann", "2")]}
    in_every_order(db, by_handle, {"users": [ANN]}, {"deletes": [("user", name)]})
    put(db, **by_handle, reposts=[repost()], ties=[("2", "@ann", "reply")], labels=[("1", "bot")])
    assert {name: n for name, n in social_counts(db).items() if n} == {"User": 1}


def test_forgetting_an_id_spares_the_next_holder_of_its_handle(db):
    put(db, users=[ANN])
    put(db, deletes=[("user", "1")])
    put(db, users=[ANN | {"id": "3"}], tweets=[post(author="@ann")])
    assert (values(db, USERS), values(db, AUTHORS)) == ([("3",)], [])


def test_a_write_that_may_not_delete_cannot_tie_a_user_to_a_forgotten_account(db):
    put(db, tweets=[post(author="@ann")], deletes=[("user", "1")])
    write(db, batch(users=[ANN]), may_delete=False)
    assert values(db, AUTHORS) == [("@ann", POST)]


def test_retweets_of_one_text_share_a_stand_in_until_the_original_arrives(db):
    cuts = [TEXT, TEXT.replace(" ", "\n", 1), TEXT[:30] + "…", TEXT[:-4] + "…"]
    put(db, reposts=[repost(str(n), text, client="script") for n, text in enumerate(cuts, 2)])
    ((stand_in, kind, tag),) = values(
        db, "MATCH (:User {id: '@ann'})-[:POSTED]->(t)-[:TAGGED]->(h) RETURN t.id, t.type, h.tag"
    )
    assert (stand_in.partition(":")[0], kind, tag) == ("stand-in", None, "roads")
    assert values(db, RETWEETS) == [(user, stand_in) for user in "2345"]
    assert values(db, "MATCH (link:Link) RETURN link.url") == []
    put(db, users=[ANN], tweets=[post(text=TEXT.replace("t.co/abc", "example.org/a"))])
    assert values(db, RETWEETS) == [(user, POST) for user in "2345"]
    assert values(db, "MATCH (n:Tweet|Hashtag|Link) RETURN n.id") == [(POST,)]
    assert values(db, "MATCH ()-[r:RETWEETED]->() RETURN DISTINCT r.client, r.at") == [
        ("script", when(9))
    ]


def test_of_two_posts_with_the_same_words_the_one_with_the_same_link_is_the_original(db):
    earlier = post("7", text=TEXT.replace("abc", "xyz"), at=-9)
    steps = ({"tweets": [earlier]}, {"tweets": [post()]}, {"reposts": [repost(author="1")]})
    in_every_order(db, *steps)
    assert values(db, RETWEETS) == [("2", POST)]


def test_another_users_copy_is_the_original_only_while_their_handle_is_unknown(db):
    put(db, tweets=[post()], reposts=[repost(), repost("3", author=None)])
    assert values(db, RETWEETS) == [("2", POST), ("3", POST)]
    put(db, users=[ANN | {"screen_name": "Bob"}])
    assert [target == POST for _, target in values(db, RETWEETS)] == [False, True]


def test_deletes_reach_reposts_and_a_deleted_text_does_not_return_as_a_stand_in(db):
    reposts = [repost(record="r2"), repost("3", record="r3")]
    put(db, users=[ANN], tweets=[post()], reposts=reposts, deletes=[("record", "r2", "2")])
    assert values(db, RETWEETS) == [("3", POST)]
    put(db, deletes=[("record", POST)])
    put(db, reposts=reposts)
    assert values(db, RETWEETS) == []
    assert "bridge" not in str(dump(db))


def test_a_deleted_text_stays_out_once_its_author_has_an_id(db):
    put(db, tweets=[post(author="@ann")], reposts=[repost()])
    put(db, deletes=[("record", POST)])
    put(db, users=[ANN])
    put(db, reposts=[repost()])
    assert "bridge" not in str(dump(db))


def test_a_tie_is_one_edge_for_each_kind_and_time(db):
    ties = [("1", "2", "reply", 3.0), ("1", "2", "reply", 2.0), ("1", "2", "reply", None, 5)]
    in_every_order(db, {"ties": ties[:1]}, {"ties": ties}, {"reposts": [repost("1", None, "2")]})
    assert values(db, "MATCH ()-[r:TIED]->() RETURN r.kind, r.at, r.weight ORDER BY r.at") == [
        ("reply", when(5), 1),
        ("retweet", when(9), 1),
        ("reply", None, 3),
    ]


def test_what_a_stream_brought_expires_and_what_it_only_moved_stays(db):
    put(db, tweets=[post(author="@ann")], ties=[("@ann", "2", "reply")], reposts=[repost()])
    streamed = {"reposts": [repost("3", "Other words #gone", "4")], "ties": [("3", "2", "quote")]}
    write(db, batch(users=[ANN], **streamed), streamed=True)
    list(expiry.sweep(db, ms(100)))
    assert {name: n for name, n in social_counts(db).items() if n} == (
        {"User": 2, "Tweet": 1, "POSTED": 1, "RETWEETED": 1, "TIED": 1}
    )
    assert values(db, "MATCH (w:Wording) RETURN w.target") == [(POST,)]


def test_own_columns_keep_their_types_and_keep_clear_of_our_properties(db):
    def users(**columns):
        return Batch({"users": pl.DataFrame(columns)})

    parts = [
        users(id=["1", "2"], own_side=[1, 2], own_bot_score=[0.5, None]),
        users(id=["2"], own_side=["north"]),
    ]
    write(db, Batch.concat(parts))
    assert values(
        db, "MATCH (u:User) RETURN u.side, u.own_bot_score, u.bot_score ORDER BY u.id"
    ) == [
        (1, 0.5, None),
        ("north", None, None),
    ]


def test_no_own_column_gets_a_name_that_a_private_export_lets_out():
    shown = {*privacy._IDS, *privacy._NAMES, *privacy._FINDINGS, *privacy._KINDS}
    shown |= {*privacy._ENTITIES, *privacy._TRAITS, *privacy.TIMES, "feature_x"}
    assert not shown & set(map(own_property, shown))
