import random
from functools import cache

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph.core.errors import NotFound, NotReady, Problem
from graph.ingest.batch import ACTIONS, USER_COLUMNS, Batch
from graph.ingest.sources import (
    batches,
    catalogue,
    difference,
    listing,
    related,
    reverting,
    unloading,
)
from graph.ingest.sources.collecting import Recorder
from graph.ingest.writer import write
from graph.results.written_back import write_node_values, write_predictions
from graph.snapshot.cache import SnapshotCache
from graph.state import jobs
from tests.graph.ingest.sources.support import add, graph, names, unload
from tests.graphs import any_row, batch, put, scraped_row, values
from tests.support import empty

_LABEL = st.fixed_dictionaries(
    {"user_id": st.sampled_from("abc"), "label": st.sampled_from(["bot", "human"])}
)
NAMES = {
    *sum(USER_COLUMNS.values(), ()),
    *("reply_to_id", "quote_of_id", "tweet_id", "record", "screen_name", "handle", "tag", "url"),
}


def worlds(rows, count, first=10):
    """The rows of many small worlds, which collide in every way within each and hardly between."""
    drawn = []

    def marked(key, value, n):
        if key == "text":
            return value.replace("The old", f"{n} old").replace("@bob", f"@bob{n}")
        return f"{value}{n}" if key in NAMES else value

    @settings(max_examples=count)
    @given(st.lists(rows, min_size=10, max_size=24))
    def gather(rows):
        n = first + len(drawn)
        drawn.append([(t, {k: v and marked(k, v, n) for k, v in r.items()}) for t, r in rows])

    gather()
    return [row for world in drawn for row in world]


@cache
def all_rows():
    return worlds(any_row | st.tuples(st.just("labels"), _LABEL), 20) + worlds(scraped_row, 30, 50)


def tables(rows):
    return {name: [row for table, row in rows if table == name] for name, _ in rows}


def snapshot_rows(snapshot):
    frames = snapshot.tables.nodes | snapshot.tables.edges | {"ties": snapshot.tables.ties}
    return {name: sorted(map(str, rows.rows())) for name, rows in frames.items()}


@pytest.mark.slow
def test_after_any_loads_and_unloads_the_graph_is_that_of_what_remains(db, store):
    rng, rows = random.Random(7), all_rows()
    # What a delete took stays gone, so the deletes are in a source that stays.
    deletes = [r for t, r in rows if t == "deletes" and r["kind"] == "record" and len(r) == 2]
    rows = [row for row in rows if row[0] != "deletes"]
    sources = {name: tables(rng.sample(rows, len(rows) // 3)) for name in "ABC"}
    sources["deletes"] = {"deletes": deletes[::3]}
    snapshots, loaded, seen = SnapshotCache(db), [], []
    for step in ("A", "B", "C", "-A", "deletes", "A", "-C", "-B"):
        if step.startswith("-"):
            unload(db, store, step[1:])
            loaded = [name for name in loaded if name != step[1:]]
            seen.append((list(loaded), graph(db)))
        else:
            add(db, store, step, **sources[step])
            loaded.append(step)
        if step == "-C":
            snapshots.catch_up()
    steps = []
    followed = snapshot_rows(snapshots.catch_up(steps.append))
    assert steps[0].startswith("Catching up") and len(steps) == 1
    assert followed == snapshot_rows(snapshots.refresh())
    for remaining, found in seen:
        empty(db)
        write(db, Batch.concat(batch(**sources[name]) for name in remaining))
        assert found == graph(db), remaining


def test_the_related_rows_give_the_difference_that_all_rows_do(store, monkeypatch):
    rng, rows = random.Random(3), [row for row in all_rows() if row[0] != "deletes"]
    batches.save(store, "large", batch(**tables(rng.sample(rows, len(rows) * 3 // 4))))
    batches.save(store, "small", batch(**tables(rng.sample(rows, len(rows) // 6))))

    def changes():
        found = difference.without("small", batches.files(store), lambda step: None)
        # The graph decides whether a hashtag, link or handle is still in use.
        return {
            (name, side, str(sorted((k, v) for k, v in row.items() if v is not None)))
            for name in found.keys() - {"Hashtag", "Link", "Handle"}
            for side in ("old", "new")
            for row in getattr(found[name], side).iter_rows(named=True)
        }

    expected = changes()
    monkeypatch.setattr(related, "_among", lambda column, values: pl.col(column).is_not_null())
    # How many rows differ depends on what Hypothesis draws, which changes with its releases.
    assert {side for _, side, _ in expected} == {"old", "new"}
    assert sorted(changes() ^ expected) == []


def test_a_refused_tweet_comes_in_once_its_rival_has_gone(db, store):
    second = {"tweets": [("t", "b", None, None, "by b")], "tags": [("t", "bees")]}
    put(db, **second)
    alone = graph(db)
    empty(db)
    add(db, store, "first", tweets=[("t", "a", None, None, "by a")])
    assert add(db, store, "second", **second).conflicts.height == 1
    unload(db, store, "first")
    assert graph(db) == alone


def test_edits_and_review_labels_stay_and_results_about_what_went_do_not(db, store):
    profiles = [(id, 0, None, "Old", "text") for id in ("edited", "noted", "linked", "scored")]
    labels = [("reviewed", "bot"), ("edited", "bot")]
    add(db, store, "file", users=profiles, tweets=[("t", "scored")], labels=labels)
    add(db, store, "other", follows=[("x", "y")], labels=[("x", "human")])
    Recorder(db, store, "review").write(batch(labels=[("reviewed", "bot")]))
    db.write("""
        MATCH (a:User {id: 'edited'}), (b:User {id: 'noted'}), (c:User {id: 'linked'}),
            (s:User {id: 'scored'}), (x:User {id: 'x'})
        SET a.name = 'New', a.label = 'human', b.note = 'mine'
        CREATE (c)-[:KNOWS]->(x)
        CREATE (s)-[:RANKED_IN {run: 'old', rank: 1}]->(:AnomalyRun {id: 'old'})
        CREATE (x)-[:RANKED_IN {run: 'sound', rank: 1}]->(:AnomalyRun {id: 'sound'})
    """)
    write_node_values(db, pl.DataFrame({"user_id": ["scored", "noted", "x"], "bot_score": 0.5}))
    pair = {"user_id": "x", "tweet_id": "t", "at": 0, **dict.fromkeys(ACTIONS, 0.5)}
    write_predictions(db, "m", pl.DataFrame([pair]))

    before, source = graph(db), catalogue.find(db, "file")
    counts = {"users": 4, "tweets": 1, "edges": 1, "changed": 0, "labels": 1, "analyses": 1}
    assert unloading.preview(db, store, source.id, print).items() >= counts.items()
    assert graph(db) == before
    assert unload(db, store, "file").items() >= (counts | {"kept": 3}).items()
    assert values(db, "MATCH (n:User|Tweet) RETURN properties(n) ORDER BY n.id") == [
        ({"id": "edited", "name": "New", "label": "human"},),
        ({"id": "linked"},),
        ({"id": "noted", "note": "mine"},),
        ({"id": "reviewed", "label": "bot"},),
        ({"id": "x", "label": "human", "bot_score": 0.5},),
        ({"id": "y"},),
    ]
    edges = values(db, "MATCH (a)-[r]->(b) RETURN a.id, type(r), b.id ORDER BY type(r)")
    assert edges == [("x", "FOLLOWS", "y"), ("linked", "KNOWS", "x"), ("x", "RANKED_IN", "sound")]
    assert values(db, "MATCH (r:AnomalyRun) RETURN r.id") == [("sound",)]
    assert batches.files(store, source.folder) == []


@pytest.mark.parametrize("next_source", ["B", "A"])
def test_an_interrupted_unload_is_finished_by_the_next(db, store, monkeypatch, next_source):
    monkeypatch.setattr(reverting, "ROWS", 1)
    first = {"users": [("a", 1, "one"), ("b", 1, "one")], "follows": [("a", "b", 9)]}
    put(db, **first)
    alone = graph(db)
    empty(db)
    add(db, store, "A", **first)
    add(db, store, "B", users=[("a", 2, "two"), ("b", 2, "two")], follows=[("a", "b", 3)])

    def interrupt(step):
        if step.startswith("Taking back User nodes: 1"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        unload(db, store, "B", interrupt)
    assert [source["state"] for source in listing.listed(db, store)] == ["loaded", "unloading"]
    unload(db, store, next_source)
    assert (graph(db), names(db)) == ((alone, ["A"]) if next_source == "B" else ([], []))


def test_a_source_is_named_without_doubt_and_not_unloaded_beside_a_writer(db, store):
    for key in "12":
        Recorder(db, store, "bluesky", key).write(batch(users=[(key,)]))
    first, second = catalogue.every(db)
    with pytest.raises(Problem, match=f"2 sources .* {first.id}, {second.id}"):
        unload(db, store, "bluesky")
    with pytest.raises(NotFound, match="no source 'other'"):
        unload(db, store, "other")
    with jobs.here(db, "collect-bluesky", {}), pytest.raises(NotReady, match="collect stop"):
        unload(db, store, first.id)
    unload(db, store, first.id)
    assert values(db, "MATCH (u:User) RETURN u.id") == [("2",)]


@pytest.mark.slow
def test_an_earlier_graph_becomes_one_source(db, store):
    rows = [row for row in worlds(any_row, 20) if row[0] != "deletes"]
    old, new = tables(rows[::2]), tables(rows[1::2])
    put(db, **new)
    alone = graph(db)
    empty(db)
    put(db, **old)
    db.write("CREATE (:Source {sha256: 'old', name: 'old.csv'})")
    before = graph(db)
    [listed] = listing.listed(db, store)
    assert (listed["name"], listed["about"]) == ("earlier", "old.csv")

    add(db, store, "new", **new)
    with pytest.raises(Problem, match="as the source `earlier`"):
        unload(db, store, "old.csv")
    unload(db, store, "new")
    assert graph(db) == before
    add(db, store, "new", **new)
    unload(db, store, listed["id"])
    assert graph(db) == alone
    assert values(db, "MATCH (s:Source) RETURN s.name") == [("new",)]
