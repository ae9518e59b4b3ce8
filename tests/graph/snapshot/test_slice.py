"""Slices of small random graphs, against the rules applied to one row at a time."""

import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from examples.simulated.snapshots import snapshot_from
from graph.core.errors import NotFound, Problem
from graph.core.schema import UNDATED
from graph.snapshot.slice import Cut, Slice
from graph.text.words import having
from ml.analyses.coordination.search import Search

SEEDS = range(8)
ENDS = ("src", "dst")


def random_rows(rng):
    """Few distinct times, so that many rows fall on a boundary."""
    columns = dict.fromkeys((*ENDS, "tweet", "parent"), range(6))
    columns |= {"at": [UNDATED, *range(-2, 6)], "flag": (0, 1)}
    rows = pl.DataFrame({name: rng.choices(values, k=200) for name, values in columns.items()})
    return rows.with_row_index()


def random_cut(rng):
    since, until = (rng.choice([None, time]) for time in sorted(rng.sample(range(-2, 6), 2)))
    users, tweets, sharers = (np.array(rng.sample(range(6), rng.randrange(6)), int) for _ in "123")
    return Cut(since, until, rng.choice([None, users]), *rng.choice([(), (tweets, sharers)]))


def belongs(row, cut, tweets, keep_undated, follows):
    if row["at"] == UNDATED:
        in_period = keep_undated or follows or (cut.since is None and cut.until is None)
    else:
        stood_at_the_end = follows and row["flag"] and row["at"] == cut.until
        in_period = (cut.since is None or cut.since <= row["at"]) and (
            cut.until is None or row["at"] < cut.until or stood_at_the_end
        )
    in_scope = cut.users is None or all(row[end] in cut.users for end in ENDS)
    on_topic = cut.tweets is None or (
        any(row[column] in cut.tweets for column in tweets)
        if tweets
        else all(row[end] in cut.sharers for end in ENDS)
    )
    return in_period and in_scope and on_topic


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cut_keeps_exactly_the_rows_that_belong(seed):
    rng = random.Random(seed)
    rows = random_rows(rng)
    for _ in range(25):
        cut = random_cut(rng)
        options = {
            "tweets": rng.choice([(), ("tweet",), ("tweet", "parent")]),
            "keep_undated": rng.random() < 0.3,
            "follows": rng.random() < 0.3,
        }
        expected = [row for row in rows.to_dicts() if belongs(row, cut, **options)]
        assert cut.apply(rows, users=ENDS, **options).to_dicts() == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_adjoining_periods_hold_each_dated_event_once(seed):
    rng = random.Random(seed)
    rows, (first, second) = random_rows(rng), sorted(rng.sample(range(-2, 6), 2))
    periods = (Cut(until=first), Cut(first, second), Cut(since=second))
    parts = pl.concat(cut.apply(rows) for cut in periods)
    assert parts.sort("index").equals(rows.filter(pl.col("at") != UNDATED))


def test_hashtags_select_their_posts_and_those_who_shared_them():
    tweets = {"id": ["1", "2", "3"], "author_id": ["a", "b", "c"], "text": ["#Cat", "#dog", "#eel"]}
    acts = {"user_id": ["d", "e"], "tweet_id": ["1", "1"], "action": ["retweet", "like"]}
    snapshot = snapshot_from({"tweets": pl.DataFrame(tweets), "engagements": pl.DataFrame(acts)})
    cut = Slice(hashtags=[" #CAT", "dog", "unused"]).resolve(snapshot)
    assert set(snapshot.tweet_ids[cut.tweets]) == {"1", "2"}
    assert set(snapshot.user_ids[cut.sharers]) == {"a", "b", "d"}
    with pytest.raises(NotFound, match="No tweet has the hashtag 'unused'"):
        Slice(hashtags=["unused"]).resolve(snapshot)


def test_times_get_one_spelling_and_must_be_in_order():
    period = Slice(since="1970-01-01 01:00+01:00", until="1970-01-01T00:00:00.250")
    assert (period.since, period.until) == ("1970-01-01T00:00:00Z", "1970-01-01T00:00:00.250Z")
    cut = period.resolve(snapshot_from({}))
    assert (cut.since, cut.until) == (0, 250)
    for until in ("2024-03-15T01:00+01:00", "2024-03-14"):
        with pytest.raises(Problem, match="must be earlier than"):
            Slice(since="2024-03-15", until=until)


def test_equal_slices_have_equal_filters_whatever_the_request():
    one = Search(hashtags=["#Dog", "cat"], words="New  York", where={"party": "left"}, window=5)
    other = Slice(hashtags=["CAT", "dog", "cat"], words=["new york"], where=["party = left"])
    filters = {"hashtags": ["cat", "dog"], "words": ["new york"], "where": ["party=left"]}
    assert one.filters() == other.filters() == filters
    with pytest.raises(ValueError, match="write COLUMN=VALUE"):
        Slice(where=["party"])


def test_declaring_a_request_imports_no_slow_library():
    code = "import sys, graph.snapshot.slice; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "polars", "neo4j"} & set(modules)


TEXTS = [
    "New York, new AI",
    "#AI in NEW\nYORK",
    "said by @ai at https://t.co/ai, new to York",
    "ÉTÉ à Paris, c’est l’été",
    "今日は東京でAIの話",
    "Привет, МИР! C++ 🔥🔥",
    "مَرْحَبًا بالعالم",
    "मैं भारतीय हूँ, ＡＩ",
    None,
]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["ai"], [0, 1, 4, 7]),
        (["new york"], [0, 1]),
        (["@AI"], [2]),
        (["e\u0301te\u0301"], [3]),
        (["c'est"], [3]),
        (["東京"], [4]),
        (["今日は 東京"], [4]),
        (["мир", "paris"], [3, 5]),
        (["c++"], [5]),
        (["🔥"], [5]),
        (["مرحبا"], [6]),
        (["भारतीय"], [7]),
        (["भारत", "yor", "a.", "(", "\u200d"], []),
    ],
)
def test_words_match_whole_in_any_script_and_case(words, expected):
    assert having(pl.Series(TEXTS), words).to_list() == expected
