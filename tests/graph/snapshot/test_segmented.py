import random
from itertools import product
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph.core import clock
from graph.query.provenance import bot_scores
from graph.snapshot import following, live
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.following import Follower
from graph.snapshot.pull import pull
from graph.snapshot.segmented import Segmented
from ml.analyses.summary import summarize
from ml.link import features, inputs
from ml.link.gnn.batches import batcher, latest
from ml.link.lookup import find
from ml.link.pairs import Pairs
from ml.link.predictor import named_users
from tests.graphs import DAY, any_row, ms, put, put_rows, scraped_row, withdrawal
from tests.support import empty, eventually

ROWS = any_row | scraped_row | withdrawal


@pytest.fixture
def follower(db, monkeypatch):
    monkeypatch.setattr(following, "SEGMENTED_FROM", 0)
    return Follower(SnapshotCache(db))


def model_inputs(snapshot, users, tweets, at):
    """All that a model reads of every pair of these ids."""
    users, tweets = zip(*product(users, tweets), strict=True)
    numbers = named_users(snapshot, list(users))[1], find(snapshot, "Tweet", tweets)
    pairs = Pairs(*numbers, np.full(len(users), at))
    names = [*features.NAMES, "reader_feature_x", "author_feature_x"]
    values = inputs.compute(snapshot, pairs, names, None, False)
    sample = latest(snapshot.arrays, pairs, 5, 5)
    batch = batcher(snapshot.arrays, pairs, values, sample)(np.arange(len(pairs)))
    columns = dict(zip(names, values.T, strict=True))
    return columns | {f"side {n}": side.edge_attr.numpy() for n, side in enumerate(batch.sides)}


def assert_as_rebuilt(db, followed, users, tweets):
    rebuilt = Snapshot.of(followed.state, pull(db))
    at = followed.present()
    is_dated = len(rebuilt.arrays.events.at) or (rebuilt.arrays.follows.at > 0).any()
    assert at == rebuilt.present() or not is_dated
    ours, theirs = (model_inputs(snapshot, users, tweets, at) for snapshot in (followed, rebuilt))
    assert [n for n in ours if not np.array_equal(ours[n], theirs[n], equal_nan=True)] == []
    assert summarize(followed, bot_scores(db)) == summarize(rebuilt, bot_scores(db))


@settings(max_examples=6, phases=[Phase.generate])
@given(st.lists(st.lists(ROWS, min_size=8, max_size=16), min_size=3, max_size=3))
def test_any_changes_give_the_inputs_of_a_rebuilt_snapshot(db, follower, batches):
    empty(db)
    users = ["a", "b", "c", "ann", "bob", "left", "unknown"]
    tweets = ["a1", "a2", "b1", "c1", "m", "unknown", *(f"1000000000{n}" for n in range(4))]
    for rows in batches:
        put_rows(db, rows)
        assert_as_rebuilt(db, follower.catch_up(), users, tweets)


def test_late_events_and_deletes_need_no_merge(db, follower):
    rng = random.Random(1)
    users = [f"u{n}" for n in rng.sample(range(99), 40)]
    tweets = [f"t{n}" for n in rng.sample(range(99), 40)]
    records = []

    def time():
        """Few times, so that events tie."""
        return rng.randrange(12) * DAY // 4

    def write(step, size):
        people, posts = users[: 25 + 5 * step], tweets[: 25 + 5 * step]
        described, new = posts[step::4], [f"r{step}-{n}" for n in range(size)]
        words = [f"w{n}" for n in range(9 + 2 * step)]
        put(
            db,
            users=[
                {"id": user, "observed_at": time(), "followers_count": step, "feature_x": step / 2}
                for user in rng.sample(people, 5)
            ],
            tweets=[
                {"id": tweet, "author_id": rng.choice(people), "created_at": time()}
                | {"lang": rng.choice(words), "reply_to_id": rng.choice(posts)}
                | {"like_count": step, "observed_at": time(), "type": "reply"}
                for tweet in described
            ],
            tags=[(tweet, tag) for tweet in described for tag in rng.sample(words, 9)],
            links=[(tweet, word, word[:2]) for tweet in described for word in rng.sample(words, 2)],
            mentions=[{"tweet_id": tweet, "user_id": rng.choice(people)} for tweet in described],
            follows=[
                {"follower_id": rng.choice(people), "followed_id": rng.choice(people)}
                | {"at": rng.choice([None, time()]), "record": f"f{record}"}
                for record in new[::3]
            ],
            engagements=[
                {"user_id": rng.choice(people), "tweet_id": rng.choice(posts), "at": time()}
                | {"action": rng.choice(["like", "retweet", "shown"]), "record": record}
                for record in new
            ],
        )
        records.extend([*new, *(f"f{record}" for record in new[::3])])

    write(0, 600)
    put(db, engagements=[("stray", tweets[0], "like", 900 * DAY)])
    base = follower.catch_up()
    for step in (1, 2, 3):
        write(step, 60)
        gone = [("record", name) for name in [*rng.sample(records, 30), tweets[step]]]
        put(db, deletes=[*gone, ("user", users[step])])
        followed = follower.catch_up()
        assert isinstance(followed, Segmented) and followed.base is base
        assert_as_rebuilt(db, followed, users, tweets)
    assert followed.answers([followed.present(), ms(900 * DAY)])
    assert not followed.answers([followed.present() - 1])
    assert not followed.answers([ms(900 * DAY) + 1])
    assert follower.catch_up() is followed


def test_pulled_changes_carry_over_to_a_base_that_has_some_of_them(db, follower):
    put(db, engagements=[("u", "t", "like", 1), ("u", "s", "like", 1)])
    follower.catch_up()
    put(db, engagements=[("v", "t", "like", 2, "first")])
    follower.catch_up()
    put(db, engagements=[("w", "t", "like", 3, "second")], deletes=[("record", "first")])
    SnapshotCache(db).catch_up()
    base = follower.cache.stored
    with patch.object(follower.cache, "stored", lambda: follower._last[0].base):
        put(db, engagements=[("v", "s", "like", 4)], deletes=[("record", "second")])
        follower.catch_up()
    followed = follower.catch_up()
    assert followed.base is base() and len(followed.base.user_ids) == 3
    assert_as_rebuilt(db, followed, ["u", "v", "w"], ["s", "t"])


def test_a_tie_that_was_made_over_bolt_is_not_missed(db, follower):
    put(db, engagements=[("u", "t", "like", 1), ("v", "t", "like", 1)])
    follower.catch_up()
    put(db, engagements=[("w", "t", "like", 2)])
    assert isinstance(follower.catch_up(), Segmented)
    db.driver.execute_query(
        "MATCH (u:User {id: 'u'}), (v:User {id: 'v'}) "
        "CREATE (u)-[:TIED {kind: 'retweet', weight: 1}]->(v)"
    )
    put(db, engagements=[("x", "t", "like", 3)])
    eventually(lambda: follower.catch_up().all_tables().ties.height == 1, 10)


def test_an_event_from_the_future_counts_once_its_time_has_come(db, follower, monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: ms(10))
    put(db, engagements=[("u", "t", "like", 1)])
    follower.catch_up()
    put(db, engagements=[("v", "t", "like", 20)])
    assert follower.catch_up().present() == ms(1) + 1
    monkeypatch.setattr(clock, "now", lambda: ms(30))
    assert follower.catch_up().present() == ms(20) + 1


def test_a_server_merges_many_changes_in_the_background(db, follower, monkeypatch):
    monkeypatch.setattr(following, "MERGE_AFTER", 5)
    monkeypatch.setattr(live, "CHECK_AFTER", 0)
    monkeypatch.setattr(live, "MAX_LAG", 0)
    monkeypatch.setattr(live, "BUSY_SPACING", 0)
    put(db, engagements=[("u", "t", "like", 1)])
    server = live.LiveSnapshot(db)
    base = server.segmented()
    put(db, engagements=[("v", "t", "like", 2)])
    assert server.segmented().present() == ms(2) + 1 and server.cache.stored() is base
    put(db, engagements=[(f"w{n}", "t", "like", 3) for n in range(5)])
    assert server.segmented().present() == ms(3) + 1
    eventually(lambda: len(server.cache.stored().user_ids) == 7, 60)
    assert server.segmented().users(pl.Series(["w4"])).tolist() == [6]
