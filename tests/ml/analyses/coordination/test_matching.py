"""What counts as a match, with discounting off."""

import subprocess
import sys
from collections import Counter
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.simulated.snapshots import snapshot_from
from graph.core.errors import TooLarge
from ml.analyses.coordination import detection, matches
from ml.analyses.coordination.evidence import matching_posts
from ml.analyses.coordination.search import KINDS, Search
from ml.analyses.coordination.texts import originals
from tests.graphs import batch, when
from tests.ml.analyses.coordination.research import research_tables
from tests.support import needs_shared


def snapshot_with(retweets=(), posts=()):
    """From (user, tweet, second) and (user, text, second)."""
    tweets = [
        {"id": f"p{number}", "author_id": user, "text": text, "created_at": at}
        for number, (user, text, at) in enumerate(posts)
    ]
    engagements = [(user, tweet, "retweet", at) for user, tweet, at in retweets]
    return snapshot_from(batch(tweets=tweets, engagements=engagements).tables)


def weights(snapshot, kind, **options):
    search = Search(**{"kinds": [kind], "discount": False, "min_weight": 1} | options)
    edges = detection.find_network(snapshot, search).edges
    return {(a, b): weight for a, b, weight in edges.select("source", "target", "weight").rows()}


_POSTS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sets(st.sampled_from("xyz")), st.integers(0, 12)),
    max_size=25,
)


@given(_POSTS, st.integers(0, 4), st.integers(1, 3), st.sampled_from([1, 1000]))
def test_weights_equal_a_count_of_every_two_posts(monkeypatch, posts, window, least, size):
    monkeypatch.setattr(detection, "CROWD", size)
    monkeypatch.setattr(matches, "CHUNK", 3 * size)
    texts = [(u, " ".join(f"http://example.org/{x}" for x in links), at) for u, links, at in posts]
    snapshot = snapshot_with(posts=texts)
    seen = Counter(
        (a, b)
        for a, links, at in posts
        for b in {b for b, others, then in posts if links & others and abs(at - then) <= window}
    )
    both = {(a, b): min(seen[a, b], seen[b, a]) for a, b in combinations("abcd", 2)}
    found = weights(snapshot, "link", window=window, min_weight=least)
    assert found == {pair: weight for pair, weight in both.items() if weight >= least}
    for a, b in found:
        assert (
            matching_posts(snapshot, "link", Search(window=window), a, b, 1)["total"] == seen[a, b]
        )


def test_the_window_includes_its_end_and_until_does_not():
    snapshot = snapshot_with([("a", "t", 0), ("b", "t", 60), ("c", "t", 120.001), ("d", "t", None)])
    assert weights(snapshot, "retweet") == {("a", "b"): 1}
    assert weights(snapshot, "retweet", since=when(0).isoformat()) == {("a", "b"): 1}
    assert weights(snapshot, "retweet", until=when(60).isoformat()) == {}


def test_hashtags_match_as_a_sequence():
    texts = ["#Sun and #rain", "#sun #RAIN!", "#rain #sun", "#sun", "#sun", "#sun #rain #wind"]
    snapshot = snapshot_with(
        posts=[(user, text, 0) for user, text in zip("abcdef", texts, strict=True)]
    )
    assert weights(snapshot, "hashtags") == {("a", "b"): 1}
    (match,) = matching_posts(snapshot, "hashtags", Search(), "a", "b", 5)["matches"]
    assert (match["item"], match["target"]["text"]) == ("#sun #rain", "#sun #RAIN!")


def test_texts_match_despite_small_edits():
    texts = {
        "a": "The council must reopen the old bridge before winter comes",
        "b": "@user_c THE council must reopen the old bridge before spring comes! https://example.org",
        "c": "The council met to discuss a new library",
        "d": "good morning",
        "e": "good morning",
        "f": "明日の朝までに古い橋を直してください",
        "g": "明日の夜までに古い橋を直してください",
    }
    snapshot = snapshot_with(posts=[(user, text, 0) for user, text in texts.items()])
    assert weights(snapshot, "text") == {("a", "b"): 1, ("f", "g"): 1}
    assert weights(snapshot, "text", similarity=1) == {}
    assert matching_posts(snapshot, "text", Search(), "a", "b", 5)["total"] == 1
    assert matching_posts(snapshot, "text", Search(), "a", "c", 5)["total"] == 0


@given(st.lists(st.frozensets(st.sampled_from("abcdefgh"), min_size=4), min_size=1, max_size=20))
def test_each_text_is_like_its_original_and_originals_are_unlike(texts):
    numbers = originals(pl.Series([" ".join(sorted(words)) for words in texts]), 0.7).to_list()
    first = {number: texts[numbers.index(number)] for number in numbers}

    def alike(one, other):
        return 10 * len(one & other) >= 7 * len(one | other)

    assert all(alike(text, first[number]) for text, number in zip(texts, numbers, strict=True))
    assert not any(alike(*two) for two in combinations(first.values(), 2))


def test_groups_are_components_largest_first():
    rows = [("a", "t", 0), ("b", "t", 0), ("x", "u", 0), ("y", "u", 50), ("z", "u", 100)]
    found = detection.find_network(snapshot_with(rows), Search(discount=False, min_weight=1))
    assert found.members.rows() == [("y", 2, 1), ("x", 1, 1), ("z", 1, 1), ("a", 1, 2), ("b", 1, 2)]
    assert found.groups.select("number", "size", "edges").rows() == [(1, 3, 2), (2, 2, 1)]


@pytest.mark.parametrize("discount", [True, False])
def test_an_empty_graph_has_no_groups(discount):
    nothing = {kind: {"actions": 0, "edges": 0} for kind in KINDS}
    found = detection.find_network(snapshot_with(), Search(discount=discount))
    assert found.summary == {"edges": 0, "accounts": 0, "groups": 0, "kinds": nothing}


def test_too_many_edges_are_refused(monkeypatch):
    monkeypatch.setattr(detection, "MAX_EDGES", 5)
    with pytest.raises(TooLarge, match="--min-weight"):
        weights(snapshot_with([(user, "t", 0) for user in "abcd"]), "retweet")


@needs_shared
@pytest.mark.slow
def test_co_retweets_equal_the_toolkits(tmp_path):
    toolkit = pytest.importorskip("coordination_network_toolkit")
    tables, database = research_tables("rumours-2015"), tmp_path / "toolkit.db"
    # An account with one retweet can have no edge, and the toolkit is slow to read them.
    rows = tables["engagements"].filter(action="retweet").filter(pl.len().over("user_id") > 1)
    rows = rows.select("user_id", "tweet_id", pl.col("at").dt.epoch("s")).iter_rows()
    messages = ((n, user, user, tweet, "", "", at, []) for n, (user, tweet, at) in enumerate(rows))
    toolkit.preprocess.preprocess_data(database, messages)
    code = "import sys, coordination_network_toolkit as t; t.main()"
    # Its process pool forks, which is not safe in this process.
    arguments = [database, "compute", "co_retweet", "--time_window", "60"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    edges = toolkit.graph.get_edge_rows(database, "co_retweet")
    theirs = {(a, b): weight for a, b, weight, _ in edges if a < b}
    assert len(theirs) > 10_000
    assert weights(snapshot_from(tables), "retweet", min_weight=2) == theirs
