import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph import changelog
from graph.counts import social_counts
from graph.snapshot import live, pull
from graph.snapshot.cache import SnapshotCache
from tests.graphs import any_row, features_at, put, put_rows
from tests.support import empty


def leaves(value):
    if isinstance(value, np.ndarray):
        return [(value.dtype.str, value.shape, value.tobytes())]
    return [leaf for part in value for leaf in leaves(part)]


def caught_up(cache):
    """The snapshot, and whether it took a full pull."""
    steps = []
    return cache.catch_up(steps.append), "Pulling the graph from Neo4j" in steps


@pytest.fixture
def cache(db):
    return SnapshotCache(db)


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(st.lists(any_row, min_size=4, max_size=10), min_size=3, max_size=3))
def test_following_the_log_equals_a_full_pull(db, cache, batches):
    empty(db)
    put(db, users=[("first",)])
    cache.catch_up()
    for rows in batches:
        put_rows(db, rows)
        followed, pulled = caught_up(cache)
        assert not pulled
    full = cache.refresh()
    assert followed.tables.counts() == full.tables.counts() == social_counts(db)
    assert followed.user_ids.equals(full.user_ids)
    assert leaves(followed.arrays) == leaves(full.arrays)


def test_a_pull_in_many_requests_equals_one(db, cache, monkeypatch):
    put(db, engagements=[(f"u{n % 9}", f"t{n % 11}", "like", n) for n in range(99)])
    whole = cache.refresh()
    monkeypatch.setattr(pull, "STEP", 7)
    assert leaves(cache.refresh().arrays) == leaves(whole.arrays)


def test_a_repeated_load_changes_nothing(db, cache):
    rows = {"users": [("u", 0, "name")], "engagements": [("u", "t", "like", 1)]}
    put(db, **rows)
    before = cache.catch_up()
    put(db, **rows)
    assert cache.catch_up() is before


def test_bolt_writes_arrive_when_counts_disagree_or_with_refresh(db, cache):
    put(db, users=[{"id": "u", "followers_count": 1}], tweets=[("t", "v")])
    cache.catch_up()
    db.write("MATCH (u {id: 'u'}), (t {id: 't'}) CREATE (u)-[:LIKED {at: datetime('2024')}]->(t)")
    put(db, users=[("logged too",)])
    assert features_at(db, "u", "t", 5)["tweet_like_count"] == 1
    db.write("MATCH (u {id: 'u'}) SET u.followers_count = 8")
    cache.refresh()
    assert features_at(db, "u", "t", 5)["reader_profile_followers_count"] == 8


def test_odd_bolt_writes_are_passed_over_with_one_pull(db, cache):
    put(db, engagements=[("u", "t", "like", 1)])
    db.write("CREATE (:User)-[:LIKED {at: 'soon'}]->(:Tweet {id: 7, created_at: 'x', text: [1]})")
    assert caught_up(cache)[0].tweet_ids.to_list() == ["7", "t"]
    put(db, engagements=[("v", "t", "like", 2)])
    snapshot, pulled = caught_up(cache)
    assert (len(snapshot.arrays.events.at), pulled) == (2, False)


def test_a_pruned_log_forces_a_full_pull(db, cache, monkeypatch):
    monkeypatch.setattr(changelog, "KEPT_CHANGES", 2)
    put(db, users=[("u",)])
    cache.catch_up()
    for name in "abcd":
        put(db, users=[(name,)])
    snapshot, pulled = caught_up(cache)
    assert (len(snapshot.user_ids), pulled) == (5, True)
    assert db.read("MATCH (c:Change) RETURN count(c) AS n") == [{"n": 2}]


def test_another_database_at_the_same_number_is_pulled(db, cache):
    put(db, users=[("before",)])
    cache.catch_up()
    empty(db)
    put(db, users=[("after",)])
    assert cache.catch_up().user_ids.to_list() == ["after"]


@pytest.mark.parametrize("name", ["state.json", "User.arrow", "arrays.bin"])
def test_a_damaged_snapshot_is_pulled_again(db, cache, name):
    put(db, engagements=[("u", "t", "like", 1)])
    cache.catch_up()
    damaged = cache.folder / (cache.folder / "CURRENT").read_text() / name
    damaged.unlink()
    damaged.write_bytes(b"junk")
    assert SnapshotCache(db).catch_up().user_ids.to_list() == ["u"]


def test_requests_stop_waiting_for_a_graph_that_keeps_changing(db, monkeypatch):
    waits, source = [], live.LiveSnapshot(db)
    for name in ("CHECK_AFTER", "BUSY_CHECK_AFTER", "MAX_LAG"):
        monkeypatch.setattr(live, name, 600)
    for number in range(4):
        put(db, follows=[("a", f"b{number}")])
        assert len(source.caught_up().user_ids) == number + 2
    monkeypatch.setattr(live, "BUSY_CHECK_AFTER", 0)
    monkeypatch.setattr(live, "wait", lambda pending, seconds: waits.append(seconds))
    source.get()
    assert waits == [0]
    monkeypatch.undo()
    source.caught_up()
