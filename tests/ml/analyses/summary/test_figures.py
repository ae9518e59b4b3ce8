"""The summary's figures, against the same worked out in plain Python or by hand."""

import json
import statistics
from collections import Counter, defaultdict
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.ingest.batch import ACTIONS, Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.query.provenance import bot_scores
from ml.analyses.spikes import spikes
from ml.analyses.summary import summarize
from ml.analyses.summary.accounts import distribution
from ml.analyses.summary.activity import MAX_POINTS, steps
from tests.graphs import DAY, put, snapshot_of

HOUR = 3600


def summary_of(db):
    return json.loads(json.dumps(summarize(snapshot_of(db), bot_scores(db)), allow_nan=False))


def nonzero(places, values):
    return {place: value for place, value in zip(places, values, strict=True) if value}


def test_a_simulated_network(db):
    tables = simulate(users=120, days=3)
    tables["tweets"] = tables["tweets"].with_columns(collected=True)
    write(db, Batch(tables))
    found = summary_of(db)
    tweets, acts, users, follows, labels = (
        tables[name].to_dicts() for name in ("tweets", "engagements", "users", "follows", "labels")
    )
    by_id = {tweet["id"]: tweet for tweet in tweets}

    for series, places, place in (
        (found["timeline"], found["timeline"]["at"], lambda at: f"{at:%Y-%m-%dT%H}:00:00Z"),
        (found["by_hour"], range(24), lambda at: at.hour),
    ):
        done = {(a["user_id"], a["tweet_id"]) for a in acts if a["action"] != "shown"}
        members = defaultdict(set)
        for tweet in tweets:
            members["hits"].add((place(tweet["created_at"]), tweet["id"]))
            members["authors"].add((place(tweet["created_at"]), tweet["author_id"]))
        for act in acts:
            at, pair = place(act["at"]), (act["user_id"], act["tweet_id"])
            members[act["action"]].add((at, pair))
            members["readers"].add((at, pair[0]))
            members["tweets_read"].add((at, pair[1]))
            if act["action"] == "shown" and pair in done:
                members["shown_engaged"].add((at, pair))
        assert len(members) == 10
        for name, placed in members.items():
            assert nonzero(places, series[name]) == Counter(at for at, _ in placed), name

    totals = Counter(act["action"] for act in acts)
    shown = totals.pop("shown")
    assert {row["action"]: row["share"] for row in found["actions"]} == {
        action: count / totals.total() for action, count in totals.items()
    }
    assert found["impressions"]["rate"] == len(members["shown_engaged"]) / shown
    for action in ACTIONS:
        delays = (
            a["at"] - by_id[a["tweet_id"]]["created_at"] for a in acts if a["action"] == action
        )
        hours = Counter(delay // timedelta(hours=1) for delay in delays if delay.days == 0)
        assert nonzero(range(24), found["first_day"][action]) == hours

    def author(act):
        return by_id[act["tweet_id"]]["author_id"]

    for order, figure, counts in (
        ("by_tweets", "hits", Counter(tweet["author_id"] for tweet in tweets)),
        (
            "by_engagements",
            "engagements",
            Counter(author(a) for a in acts if a["action"] != "shown"),
        ),
        (
            "by_impressions",
            "impressions",
            Counter(author(a) for a in acts if a["action"] == "shown"),
        ),
    ):
        rows = found["top_authors"][order]
        assert [row[figure] for row in rows] == sorted(counts.values(), reverse=True)[:100]
        assert all(counts[row["id"]] == row[figure] for row in rows)

    following = found["distributions"]["following"]
    assert following["median"] == statistics.median(user["following_count"] for user in users)
    degrees = Counter(follow["followed_id"] for follow in follows)
    assert found["distributions"]["followers_in_graph"]["max"] == max(degrees.values())

    label = {row["user_id"]: row["label"] for row in labels}
    assert found["bots"]["basis"] == "labels"
    for name, group in found["bots"]["groups"].items():
        ages = [(u["observed_at"] - u["created_at"]).days for u in users if label[u["id"]] == name]
        assert group["accounts"] == len(ages)
        assert group["measures"]["age_days"]["mean"] == pytest.approx(statistics.mean(ages))
    followed = Counter((label[f["follower_id"]], label[f["followed_id"]]) for f in follows)
    retweeted = Counter(
        (label[a["user_id"]], label[author(a)]) for a in acts if a["action"] == "retweet"
    )
    assert {
        (row["from"], row["to"]): (row["follows"], row["retweets"])
        for row in found["bots"]["relations"]
    } == {
        (a, b): (followed[a, b], retweeted[a, b])
        for a in ("bot", "human")
        for b in ("bot", "human")
    }


def test_hits_context_and_stubs_are_apart(db):
    hit = {"author_id": "a", "collected": True, "lang": "en"}
    put(
        db,
        users=[
            {"id": "profile", "observed_at": 0, "followers_count": 5, "following_count": 7},
            {"id": "profile", "observed_at": DAY, "followers_count": 130_165_813},
        ],
        tweets=[
            hit | {"id": "1", "created_at": 0, "quote_of_id": "old", "photo_count": 2},
            hit | {"id": "2", "created_at": DAY + 60, "reply_to_id": "stub", "client": "web"},
            hit | {"id": "undated", "lang": None},
            {"id": "old", "author_id": "b", "created_at": -400 * DAY, "lang": "ja"},
        ],
        tags=[
            ("1", "day"),
            ("2", "day"),
            ("undated", "day"),
            ("1", "once"),
            ("old", "long"),
            ("1", "long"),
        ],
        links=[("1", "u1", "example.org"), ("1", "u2", "example.org")],
        mentions=[("2", "named")],
        engagements=[
            ("c", "old", "retweet", HOUR),
            ("c", "1", "like", None),
            ("c", "1", "shown", 0, None, "known"),
            ("c", "2", "shown", 0, None, "unknown"),
        ],
    )
    found = summary_of(db)
    assert found["tweets"] == {"hits": 3, "context": 1, "stubs": 1}
    assert found["users"] == {"active": 2, "context": 2, "stubs": 1}
    assert found["dates"]["hits"] == {
        "first": "2024-01-01T00:00:00Z",
        "last": "2024-01-02T00:01:00Z",
        "undated": 1,
    }
    assert [(row["on_hits"], row["on_context"]) for row in found["actions"]] == [(1, 0)] + 3 * [
        (0, 1)
    ]
    assert found["impressions"] == {"total": 2, "engaged": 1, "rate": 1}
    assert (found["timeline"]["step"], len(found["timeline"]["at"])) == ("hour", 25)

    def rows(name):
        return [tuple(row.values()) for row in found[name]]

    assert rows("types") == [("post", 1, 1, 2), ("quote", 1, 0, 1), ("reply", 1, 0, 0)]
    assert rows("languages") == [("en", 2, 0, 1), (None, 1, 0, 0), ("ja", 0, 1, 2)]
    assert rows("clients") == [(None, 2, 1, 3, 0), ("web", 1, 0, 0, 0)]
    assert rows("hashtags") == [("day", 3, 0, 1), ("long", 1, 1, 3), ("once", 1, 0, 1)]
    assert rows("domains") == [("example.org", 1, 0, 1)]
    assert rows("content") == [
        *[("hashtag", 3, 1, 3), ("link", 1, 0, 1), ("photo", 1, 0, 1), ("mention", 1, 0, 0)]
    ]
    assert found["lifetimes"]["hashtags"] == {
        "count": 3,
        "used_once": 1,
        "median_hours": pytest.approx((24 + 1 / 60 + 9600) / 2),
        "max_hours": 9600,
        "by_hour": 24 * [0] + [1],
        "longer": 1,
    }
    counts = found["distributions"]
    assert (counts["followers"]["max"], counts["following"]["max"]) == (130_165_813, 7)
    assert found["bots"] is None


def test_scores_stand_in_for_missing_labels_and_a_spike_is_found(db):
    counts = [*range(1900, 2100), *40 * [2001], *30 * [15]]
    put(db, users=[{"id": str(n), "following_count": count} for n, count in enumerate(counts)])
    db.write(
        "MATCH (u:User) WHERE u.id IN ['0', '1', '2', '5'] SET u.bot_score = toInteger(u.id) / 5.0"
    )
    found = summary_of(db)
    assert found["distributions"]["following"]["spikes"] == [
        {"from": 2000, "to": 2009, "accounts": 50, "expected": 10}
    ]
    assert (found["bots"]["basis"], found["bots"]["unknown"]) == ("bot_score", len(counts) - 4)

    put(db, labels=[("0", "bot")])
    bots = summary_of(db)["bots"]
    assert bots["basis"] == "labels and bot_score"
    assert [(g["labelled"], g["scored"]) for g in bots["groups"].values()] == [(1, 1), (0, 2)]


YEAR = 365 * DAY * 1000


@pytest.mark.parametrize(
    ("span", "name"),
    [
        (0, "minute"),
        (YEAR // 52, "hour"),
        (YEAR, "day"),
        (15 * YEAR, "week"),
        (50 * YEAR, "3 weeks"),
    ],
)
def test_the_step_suits_the_span(span, name):
    assert steps(40 * YEAR, 40 * YEAR + span)[0] == name


@given(
    st.integers(-100 * YEAR, 100 * YEAR), st.integers(0, 47).flatmap(lambda n: st.integers(0, 2**n))
)
def test_few_intervals_cover_any_span(first, span):
    _, starts = steps(first, first + span)
    assert len(starts) <= MAX_POINTS
    assert starts[0] <= first < starts[0] + starts.step
    assert starts[-1] <= first + span < starts[-1] + starts.step


@given(st.lists(st.none() | st.integers(-5, 3000) | st.integers(0, 10**15)))
def test_each_known_value_is_in_the_bin_that_says_so(values):
    found = distribution(pl.Series(values, dtype=pl.Int64))
    known = [value for value in values if value is not None and value >= 0]
    bins = list(zip(*found["bins"].values(), strict=True))
    assert sum(accounts for _, _, accounts in bins) == found["accounts"] == len(known)
    assert all(accounts == sum(low <= v <= high for v in known) for low, high, accounts in bins)


def test_a_cap_that_many_accounts_reach_is_a_spike():
    assert spikes(np.r_[np.arange(2000), np.full(30, 2001)]).rows() == [(200, 30, 5)]


def test_a_smooth_distribution_has_no_spike():
    counts = np.random.default_rng(0).lognormal(5, 1.2, 100_000)
    assert spikes(np.append(counts, [np.nan, -3, 1e12])).is_empty()


@pytest.mark.parametrize("collected", [None, True])
def test_an_old_parent_does_not_flatten_a_short_collection(db, collected):
    posts = [
        {"id": f"t{n}", "author_id": "a", "created_at": 15 * n, "collected": True}
        for n in range(12)
    ]
    parent = {"id": "old", "author_id": "b", "created_at": -84 * 86_400, "collected": collected}
    put(db, tweets=[*posts, parent | ({} if collected else {"reply_to_id": "older"})])
    timeline = summary_of(db)["timeline"]
    assert (timeline["step"], timeline["hits"], timeline["left_out"]) == ("minute", [4, 4, 4], 1)
