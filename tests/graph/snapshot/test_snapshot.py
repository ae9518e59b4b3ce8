import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph.core import migrate
from graph.core.lookups import by_ids, last_id, social_counts
from graph.ingest.batch import ACTIONS
from graph.ingest.fields import FIELDS, TIMES
from graph.results.written_back import write_predictions
from graph.snapshot import live, pull
from graph.snapshot.cache import SnapshotCache, graph_state
from graph.state import changelog, edits, jobs
from tests.graphs import DAY, any_row, features_at, put, put_rows, scraped_row, withdrawal
from tests.support import empty, eventually
from workers.collect.bluesky import job as bluesky

ROWS = any_row | scraped_row | withdrawal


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


@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(st.lists(ROWS, min_size=6, max_size=14), min_size=3, max_size=3))
def test_following_the_log_equals_a_full_pull(db, cache, batches):
    empty(db)
    # Every property is there from the start, as Neo4j's commit for a new name passes for an edit.
    first = {"screen_name": "first", "followers_count": 0, "following_count": 0, "verified": True}
    tweet = {"text": "", "lang": "en", "collected": True, "like_count": 0, "type": "post"}
    first |= {"own_side": "", "own_label": "", "own_rank": 0, "own_seen": True}
    put(
        db,
        users=[{"id": "first", "observed_at": 0, "feature_x": 0.5, **first}],
        tweets=[{"id": "first", **tweet}],
        links=[("first", "url", "domain")],
    )
    cache.catch_up()
    for rows in batches:
        put_rows(db, rows)
        followed, pulled = caught_up(cache)
        assert not pulled
    full = cache.refresh()
    assert followed.tables.counts() == full.tables.counts() == social_counts(db)
    assert followed.user_ids.equals(full.user_ids)
    assert leaves(followed.arrays) == leaves(full.arrays)
    for name in ("ties", "retweet_clients"):
        assert sorted(getattr(followed.tables, name).rows()) == sorted(
            getattr(full.tables, name).rows()
        )


@pytest.mark.parametrize("gone", [("user", "a"), ("record", "post")])
def test_what_returns_after_a_reversible_delete_has_none_of_its_old_edges(db, cache, gone):
    put(
        db,
        tweets=[{"id": "post", "author_id": "a", "reply_to_id": "other"}, ("other", "b")],
        tags=[("post", "tag"), ("other", "tag")],
        mentions=[{"tweet_id": "other", "user_id": "a"}],
        engagements=[("a", "other", "like", 1), ("b", "post", "like", 2)],
        follows=[("a", "b"), ("b", "a")],
        ties=[{"source_id": s, "target_id": t, "kind": "reply"} for s, t in ("ab", "ba")],
    )
    cache.catch_up()
    put(db, deletes=[{"kind": gone[0], "id": gone[1], "reversible": True}])
    put(db, engagements=[("a", "post", "retweet", 3)])
    followed, pulled = caught_up(cache)
    full = cache.refresh()
    assert not pulled and leaves(followed.arrays) == leaves(full.arrays)
    assert followed.tables.counts() == social_counts(db)


def test_a_position_that_is_read_during_a_large_commit_has_its_change(db):
    put(db, follows=[("a", "b")])
    first = position = changelog.position(db)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(put, db, follows=[(f"a{n}", f"b{n}") for n in range(3000)])
        while position == first and not writing.done():
            position = changelog.position(db)
        assert changelog.between(db, first, changelog.position(db), 10**6).height == 9000


def test_a_pull_in_many_requests_equals_one(db, cache, monkeypatch):
    put(db, engagements=[(f"u{n % 9}", f"t{n % 11}", "like", n) for n in range(99)])
    whole = cache.refresh()
    # Earlier tests leave the ids spread widely.
    monkeypatch.setattr(pull, "STEP", max(7, last_id(db, "edges") // 40))
    assert leaves(cache.refresh().arrays) == leaves(whole.arrays)


@pytest.mark.parametrize("pattern", ["(x)", "()-[x]->()"])
def test_a_span_of_ids_is_sought_and_not_scanned(db, pattern):
    put(db, follows=[(f"u{n}", f"v{n}") for n in range(500)])
    with db.session() as session:
        query = f"CYPHER replan=force EXPLAIN {by_ids(pattern, 'x')} RETURN x"
        assert "ByIdSeek" in str(session.run(query, first=0, last=9).consume().plan)


def test_a_pull_leaves_out_the_nodes_that_came_after_its_start(db, monkeypatch):
    put(db, users=[(f"u{n}",) for n in range(9)])
    ids = db.value("MATCH (u:User) RETURN collect(id(u))")
    monkeypatch.setattr(pull, "last_id", lambda db, what: sorted(ids)[3])
    assert pull.pull(db).nodes["User"].height == 4


def test_a_repeated_load_changes_nothing(db, cache):
    rows = {"users": [("u", 0, "name")], "engagements": [("u", "t", "like", 1)]}
    put(db, **rows)
    before = cache.catch_up()
    put(db, **rows)
    assert cache.catch_up() is before


def over_bolt(db, cypher):
    """Write as a user's own tool does."""
    db.driver.execute_query(cypher)


def test_edits_over_bolt_arrive_unasked(db, cache):
    seen = [{"id": "u", "observed_at": day * DAY, "followers_count": 1} for day in (-2, -1)]
    put(db, users=seen, tweets=[("t", "v")])
    cache.catch_up()
    over_bolt(
        db, "MATCH (u:User {id: 'u'}), (t:Tweet) CREATE (u)-[:LIKED {at: datetime('2024')}]->(t)"
    )
    put(db, users=[("logged too",)])
    assert features_at(db, "u", "t", 5)["tweet_like_count"] == 1
    over_bolt(db, "MATCH ()-[r:LIKED]->() SET r.at = datetime('2025')")
    put(db, users=[("logged after",)])
    assert features_at(db, "u", "t", 5)["tweet_like_count"] == 0
    over_bolt(db, "MATCH (u {id: 'u'}) SET u.followers_count = 8")
    assert features_at(db, "u", "t", 5)["reader_profile_followers_count"] == 8
    assert features_at(db, "u", "t", -DAY - 1)["reader_profile_followers_count"] == 1


def test_our_own_commits_never_pass_for_edits_and_hide_none(db, cache):
    put(db, users=[("first",)], engagements=[("u", "t", "like", 1)])
    before = cache.catch_up().state.position.edits
    scores = pl.DataFrame({"user_id": "u", "tweet_id": "t", "at": 2} | dict.fromkeys(ACTIONS, 0.5))

    def work(number):
        with jobs.here(db, "load", {}):
            put(db, engagements=[(f"u{number}", "t", "like", number)])
            write_predictions(db, "model", scores)

    with ThreadPoolExecutor(3) as pool:
        busy = [pool.submit(work, number) for number in range(24)]
        while not all(future.done() for future in busy):
            assert graph_state(db).position.edits == before
        busy += [pool.submit(work, number) for number in range(24, 30)]
        over_bolt(db, "MATCH (t:Tweet) SET t.created_at = datetime('2020')")
    assert [future.result() for future in busy] == [None] * 30
    assert cache.catch_up().state.position.edits == before + 1
    assert not caught_up(cache)[1]


def test_no_field_s_first_use_passes_for_an_edit():
    """Neo4j would register its name in a commit that is not ours."""
    scripts = " ".join(script.read_text() for script in migrate.scripts().values())
    registered = set(re.findall(r"\w+", re.sub("//.*", "", scripts)))
    written = set().union(*FIELDS.values(), TIMES, bluesky.State.model_fields)
    assert written - registered == set()


def test_a_stream_of_edits_to_a_large_graph_is_noticed_once_a_pause(db, monkeypatch):
    monkeypatch.setattr(edits, "PAUSE_PER_EDGE", 2000)
    put(db, engagements=[("u", "t", "like", 1)])
    before = graph_state(db).position.edits
    for year in (2020, 2021, 2022):
        over_bolt(db, f"MATCH (t:Tweet) SET t.created_at = datetime('{year}')")
        assert graph_state(db).position.edits == before + 1
    eventually(lambda: graph_state(db).position.edits == before + 2, 20)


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
    for name in ("CHECK_AFTER", "MAX_LAG"):
        monkeypatch.setattr(live, name, 600)
    for number in range(4):
        put(db, follows=[("a", f"b{number}")])
        assert len(source.caught_up().user_ids) == number + 2
    for name in ("CHECK_AFTER", "BUSY_SPACING"):
        monkeypatch.setattr(live, name, 0)
    monkeypatch.setattr(live, "wait", lambda pending, seconds: waits.append(seconds))
    source.get()
    assert waits == [0]
    monkeypatch.undo()
    source.caught_up()
