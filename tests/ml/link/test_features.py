"""Stored models pick features by name, so these values must never change."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph.ingest.batch import ACTIONS
from ml.link import features
from ml.link.features.counters import WINDOWS
from tests.graphs import DAY, features_at, pairs_of, put, snapshot_of
from tests.support import empty

AUTHOR = {"t1": "a", "t2": "a", "t3": "b"}
TAGS = {"t1": ["x"], "t2": ["x", "y"], "t3": ["y"]}
times = st.sampled_from([0, 1, 600, 601, 3600, 30_000, DAY, 8 * DAY])
events = st.dictionaries(
    st.tuples(
        st.sampled_from("abc"), st.sampled_from(list(AUTHOR)), st.sampled_from([*ACTIONS, "shown"])
    ),
    times,
    min_size=15,
)


@settings(max_examples=10, phases=[Phase.generate])
@given(events, st.lists(times, min_size=3, max_size=3))
def test_counters_equal_a_plain_count(db, found, moments):
    empty(db)
    put(
        db,
        tweets=list(AUTHOR.items()),
        tags=[(tweet, tag) for tweet in TAGS for tag in TAGS[tweet]],
        engagements=[(*key, at) for key, at in found.items()],
    )
    snapshot = snapshot_of(db)
    asked = [(user, tweet, at) for user in "abc" for tweet in AUTHOR for at in moments]
    computed = features.compute(snapshot.arrays, pairs_of(snapshot, asked))
    for (user, tweet, at), row in zip(asked, computed, strict=True):
        got, author = dict(zip(features.NAMES, row, strict=True)), AUTHOR[tweet]
        past = [(*key, time) for key, time in found.items() if time < at]
        for key, own in {
            "tweet": [e for e in past if e[1] == tweet],
            "reader": [e for e in past if e[0] == user],
            "author": [e for e in past if AUTHOR[e[1]] == author],
            "pair": [e for e in past if (e[0], AUTHOR[e[1]]) == (user, author)],
            "reverse": [e for e in past if (e[0], AUTHOR[e[1]]) == (author, user)],
            "hashtag": [e for e in past for tag in TAGS[tweet] if tag in TAGS[e[1]]],
        }.items():
            acted = [at - e[3] for e in own if e[2] != "shown"]
            assert got[f"{key}_impressions"] == len(own) - len(acted)
            assert got[f"{key}_quote_count"] == sum(e[2] == "quote" for e in own)
            np.testing.assert_equal(
                got[f"{key}_seconds_since_engagement"], min(acted, default=np.nan)
            )
            for window, span in WINDOWS.items():
                assert got[f"{key}_engagements_{window}"] == sum(
                    1000 * age <= span for age in acted
                )


def test_two_hop_values(db):
    audiences = {"old": ["p", "u", "q", "z"], "new": ["u", "p"], "t": ["p", "q", "r", "s"]}
    order = [(user, tweet) for tweet, users in audiences.items() for user in users]
    put(db, engagements=[(user, tweet, "like", at) for at, (user, tweet) in enumerate(order)])
    put(db, follows=[("u", "r"), ("u", "s", 50), ("r", "a")], tweets=[("t", "a")])
    found = features_at(db, "u", "t", 20)
    cosines = {"old": 2 / 4, "new": 1 / 8**0.5}
    expected = {
        "overlap_sum": 3,
        "overlap_max": 2,
        "overlap_cosine_sum": sum(cosines.values()),
        "overlap_cosine_last": cosines["new"],
        "overlap_cosine_recent": cosines["new"] + cosines["old"] / 2,
        "peers": 2,
        "peer_share": 0.5,
        "peer_strength_max": (4**-0.5 + 2**-0.5) / 3**0.5,
        "peer_ahead_sum": 4**-0.5 / 3**0.5,
        "peer_seconds_since": 20 - 7,
        "followed_in_audience": 1,
        "followed_following_author": 1,
        "history_tweets": 2,
        "tweet_decayed_engagements_5m": sum(0.5 ** (age / 300) for age in (11, 12, 13, 14)),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_rates_are_smoothed_towards_the_graphs(db):
    shown = [(f"u{n}", "t" if n < 5 else "s", "shown", 0) for n in range(10)]
    put(db, engagements=[*shown, ("u0", "t", "like", 1), ("u1", "t", "like", 1)])
    found = features_at(db, "new", "t", 9)
    rate = (2 + 20 * 0.2) / (5 + 20)
    names = ("tweet_like_rate", "tweet_like_lift", "reader_like_lift", "tweet_impression_share")
    assert [found[name] for name in names] == pytest.approx([rate, rate / 0.2, 1, 0.5])


def test_a_hashtag_that_has_lived_whole_days(db):
    times = {"t0": 0, "t1": DAY - 1800, "t2": 1.5 * DAY}
    put(db, tweets=[{"id": t, "created_at": at} for t, at in times.items()])
    put(db, tags=[(tweet, "x") for tweet in times])
    flags = [
        features_at(db, "u", "t0", at + 1)["hashtag_lives_whole_days"] for at in times.values()
    ]
    assert flags == [0, 1, 0]


def test_a_tweet_does_not_overlap_itself(db):
    put(db, engagements=[("u", "t", "like", 1), ("v", "t", "like", 2)])
    assert features_at(db, "u", "t", 9)["overlap_sum"] == 0


def test_unknown_users_are_not_one_person(db):
    put(db, tweets=[{"id": "t", "created_at": 0}], engagements=[("v", "t", "like", 1)])
    found = features_at(db, "nobody", "t", 9)
    assert (found["reader_is_author"], found["reader_posts"], found["author_like_count"]) == (
        0,
        0,
        0,
    )


def test_names_are_unique():
    assert len(set(features.NAMES)) == len(features.NAMES)
