"""A test for each rule of docs/engagement.md. Those about fitted models are in test_models.py."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from graph.core.schema import UNDATED
from graph.ingest.load import load
from graph.results.written_back import write_predictions
from graph.snapshot.slice import Cut
from ml.core.plan import Plan
from ml.link import features
from ml.link.impressions import Impressions
from ml.link.negatives import SampledNegatives
from ml.link.splits import split
from ml.link.task import PairRequest
from tests.graphs import DAY, T0, features_at, ms, pairs_of, put, snapshot_of
from tests.ml.link.worlds import train
from tests.support import empty
from workers.learning.plans import plan_for


def post(tweet, author, at, **more):
    return {"id": tweet, "author_id": author, "created_at": at, **more}


def rows_of(snapshot, examples):
    """(user, tweet, seconds after T0, labels) for each example."""
    pairs = examples.pairs
    labels = [tuple(None if np.isnan(v) else int(v) for v in row) for row in examples.labels]
    users, tweets = snapshot.user_ids.gather(pairs.user), snapshot.tweet_ids.gather(pairs.tweet)
    return sorted(zip(users, tweets, ((pairs.at - ms(0)) / 1000).tolist(), labels, strict=True))


def recsys_row(tweet, created, follows="false", like=None):
    seconds = int(T0.timestamp())
    fields = ["", "", tweet, "", "", "", "TopLevel", "L", str(seconds + created)]
    fields += [
        "A",
        "500",
        "5",
        "true",
        "1400000000",
        "R",
        "70",
        "7",
        "false",
        "1500000000",
        follows,
    ]
    if like is not None:
        fields += ["", "", "", like and str(seconds + like)]
    return "\x01".join(fields) + "\n"


def test_events_count_only_strictly_before_at(db):
    put(
        db,
        engagements=[("v", "t", "like", 10)],
        follows=[("u", "a", 10)],
        tweets=[post("t", "a", 0)],
    )
    names = ("tweet_like_count", "author_engagements_1h", "reader_follows_author")
    assert [features_at(db, "u", "t", 10)[name] for name in names] == [0, 0, 0]
    assert [features_at(db, "u", "t", 10.001)[name] for name in names] == [1, 1, 1]


event = st.tuples(
    st.sampled_from("abcde"),
    st.sampled_from(["t1", "t2", "t3", "t4"]),
    st.sampled_from(["like", "retweet", "shown"]),
    st.integers(0, 99),
)


@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(event, min_size=20, max_size=40), st.lists(event, min_size=10, max_size=20))
def test_nothing_at_or_after_at_changes_a_feature(db, before, after):
    def computed():
        snapshot = snapshot_of(db)
        asked = [(user, f"t{n}", 100) for user in "abcde0" for n in range(1, 5)]
        return features.compute(snapshot.arrays, pairs_of(snapshot, asked))

    empty(db)
    tweets = [post(f"t{n}", "ab"[n % 2], n, lang="en") for n in (1, 2, 3)]
    put(db, engagements=before, tweets=tweets, tags=[("t1", "x"), ("t2", "x")], users=[("a", 5)])
    expected = computed()
    put(
        db,
        engagements=[(u, t, action, 100 + at % 3) for u, t, action, at in after]
        + [("0", "t1", "like", 100), ("a", "t0", "like", 100)],
        follows=[("a", "b", 100), ("c", "a", 101)],
        tweets=[post("t00", "a", 100, lang="de", reply_to_id="t1")],
        tags=[("t00", "x"), ("t00", "a")],
        users=[{"id": "a", "observed_at": 101, "followers_count": 9, "verified": True}],
    )
    np.testing.assert_array_equal(computed(), expected)


def test_a_cap_means_the_latest_before_at(db):
    crowd = [(f"fan{n}", "t", "like", 10 + n) for n in range(300)]
    put(
        db,
        engagements=[("u", "old", "like", 1), ("peer", "old", "like", 2), ("peer", "t", "like", 5)],
    )
    put(db, engagements=crowd)
    assert features_at(db, "u", "t", 10 + 199)["peers"] == 1
    assert features_at(db, "u", "t", 10 + 200)["peers"] == 0


def test_at_defaults_to_just_after_the_newest_event_that_has_happened(db):
    tomorrow = (datetime.now(UTC) - T0).total_seconds() + DAY
    put(db, engagements=[("u", "t", "like", 50), ("v", "t", "like", tomorrow)])
    assert snapshot_of(db).present() == ms(50) + 1
    put(db, follows=[("u", "v", 60)])
    assert snapshot_of(db).present() == ms(60) + 1
    put(db, tweets=[post("new", "u", 70)])
    assert snapshot_of(db).present() == ms(70) + 1


def test_what_cannot_change_is_always_visible(db):
    put(
        db,
        tweets=[post("t", "a", 100, text="four", observed_at=200)],
        tags=[("t", "x")],
        users=[{"id": "u", "created_at": -DAY, "observed_at": 200}],
        follows=[("u", "a")],
    )
    found = features_at(db, "u", "t", 0)
    assert (found["tweet_text_length"], found["tweet_hashtag_count"]) == (4, 1)
    assert found["reader_account_days"] == 1
    assert found["reader_follows_author"] == 1  # A follow without a time has always existed.


def test_edges_out_of_a_tweet_take_its_time(db):
    put(db, tweets=[post("t", "a", 0), post("s", "b", 10)], tags=[("t", "x"), ("s", "x")])
    assert [features_at(db, "u", "t", at)["hashtag_posts"] for at in (10, 11)] == [1, 2]


def test_counts_come_from_the_last_observation_at_or_before_at(db):
    seen = [(10, 1), (DAY, 2), (2 * DAY, None), (3 * DAY, 4)]
    users = [
        {"id": "u", "observed_at": t, "followers_count": n, "listed_count": 0} for t, n in seen
    ]
    put(db, users=users, tweets=[{"id": "t", "observed_at": t, "like_count": n} for t, n in seen])
    for at, count in [(9, None), (10, 1), (DAY - 1, 1), (DAY, 2), (2 * DAY, 2), (9 * DAY, 4)]:
        found = features_at(db, "u", "t", at)
        assert found["reader_profile_followers_count"] == found["tweet_public_like_count"] == count


def test_a_recsys_row_is_known_from_its_tweets_creation_on(db, tmp_path):
    (tmp_path / "part").write_text(recsys_row("T", 100, follows="true", like=160))
    load(db, [tmp_path / "part"])
    names = ("reader_profile_followers_count", "author_profile_verified", "author_follows_reader")
    assert [features_at(db, "R", "T", 99.999)[name] for name in names] == [None, None, 0]
    assert [features_at(db, "R", "T", 100)[name] for name in names] == [70, 1, 1]


def test_undated_profiles_are_static_and_late_ones_on_request(db):
    put(
        db,
        users=[
            {"id": "u", "followers_count": 5},
            {"id": "u", "followers_count": 6, "observed_at": DAY},
            {"id": "a", "followers_count": 7, "observed_at": DAY},
        ],
        tweets=[post("t", "a", 0, like_count=99)],
    )
    names = [f"{who}_profile_followers_count" for who in ("reader", "author")]
    names.append("tweet_public_like_count")  # Undated, so never a feature.
    assert [features_at(db, "u", "t", 1)[name] for name in names] == [5, None, None]
    assert [features_at(db, "u", "t", 1, late_profiles=True)[n] for n in names] == [5, 7, None]


def test_the_report_says_when_profiles_were_taken_as_static(db):
    put(
        db,
        tweets=[post(f"t{n}", "a", n) for n in range(40)],
        engagements=[("u", f"t{n}", "like", 50 + n) for n in range(30)],
        users=[{"id": "u", "listed_count": 1}, {"id": "a", "listed_count": 1, "observed_at": DAY}],
    )
    notes = " ".join(train(snapshot_of(db), Plan("prior", late_profiles=True))[0]["notes"])
    assert "1 undated profiles were taken as static" in notes
    assert "1 profiles observed only after the events were taken as static" in notes
    assert "not probabilities" in notes


def test_an_undated_engagement_is_a_label_at_its_tweets_creation_and_no_feature(db):
    put(db, tweets=[post("other", "a", 3), post("t", "a", 7)], engagements=[("u", "t", "like")])
    assert features_at(db, "v", "t", DAY)["tweet_like_count"] == 0
    snapshot = snapshot_of(db)
    examples = SampledNegatives(snapshot, UNDATED, ms(8), Cut(), 0, DAY).examples(0, ms(8))
    assert rows_of(snapshot, examples) == [
        ("u", "other", 3, (0, None, None, None)),
        ("u", "t", 7, (1, None, None, None)),
    ]


def test_graph_wide_statistics_come_from_before_each_row(db):
    shown = [(f"u{n}", "t", "shown", 10 * n) for n in range(4)]
    put(db, engagements=[*shown, ("u0", "t", "like", 5)])
    assert [features_at(db, "x", "y", at)["reader_like_rate"] for at in (0, 5, 11, 99)] == [
        None,
        0,
        0.5,
        0.25,
    ]


def test_nothing_written_back_is_a_feature(db):
    put(db, engagements=[("u", "t", "like", 1), ("v", "t", "like", 2)])
    before = features_at(db, "u", "t", 9)
    scores = {"like": 0.9, "retweet": 0.1, "reply": 0.1, "quote": 0.1}
    rows = pl.DataFrame({"user_id": "u", "tweet_id": "t", "at": ms(0), **scores})
    assert write_predictions(db, "m", rows) == 1
    db.write("MATCH (u:User) SET u.bot_score = 1.0, u.pagerank = 2.0, u.community = 3")
    put(db, users=[("u", 0)])
    assert features_at(db, "u", "t", 9) == before


def test_a_live_impression_is_a_label_only_once_its_window_has_closed(db):
    shown = [("u", "t", "shown", 0), ("v", "t", "shown", 50), ("w", "t", "shown", 95)]
    put(
        db,
        engagements=[
            *shown,
            ("u", "t", "like", 5),
            ("w", "t", "like", 96),
            ("v", "t", "like", 100),
        ],
    )
    snapshot = snapshot_of(db)
    found = Impressions(snapshot, UNDATED, ms(100), Cut(), 0, 10_000, complete=True)
    assert rows_of(snapshot, found.examples(0, ms(100))) == [
        ("u", "t", 0, (1, 0, 0, 0)),
        ("v", "t", 50, (0, 0, 0, 0)),
    ]


def test_a_recsys_row_stands_at_its_tweets_creation_and_without_labels_is_no_negative(db, tmp_path):
    (tmp_path / "train").write_text(recsys_row("T1", 0, like=60) + recsys_row("T2", 70, like=""))
    (tmp_path / "test").write_text(recsys_row("T3", 5))
    load(db, [tmp_path])
    snapshot = snapshot_of(db)
    found = Impressions(snapshot, UNDATED, snapshot.present(), Cut(), 0, None, complete=True)
    assert rows_of(snapshot, found.examples(0, ms(99))) == [
        ("R", "T1", 0, (1, 0, 0, 0)),
        ("R", "T2", 70, (0, 0, 0, 0)),
    ]


def test_negatives_are_live_and_positives_pass_the_same_test(db):
    times = {
        "stale": 0,
        "revived": 1,
        "edge": 90,
        "liked": 92,
        "read": 93,
        "same": 100,
        "later": 101,
    }
    put(
        db,
        tweets=[post(name, "a", at) for name, at in times.items()],
        engagements=[
            ("v", "revived", "like", 95),
            ("u", "read", "like", 94),
            ("u", "liked", "like", 100),
        ],
    )
    snapshot = snapshot_of(db)
    found = SampledNegatives(snapshot, UNDATED, ms(200), Cut(), 0, 10_000)
    # The like that revived a tweet came when it was not live.
    assert (found.times - ms(0)).tolist() == [94_000, 100_000]
    assert [
        (t, labels[0]) for _, t, _, labels in rows_of(snapshot, found.examples(ms(100), ms(200)))
    ] == [
        ("edge", 0),
        ("liked", 1),
        ("revived", 0),
    ]


def test_an_action_with_under_twenty_examples_gives_null(db):
    acted = [(f"u{n}", f"t{n}", "like", 50 + n) for n in range(20)]
    acted += [(f"u{n}", f"t{n + 1}", "retweet", 80 + n) for n in range(19)]
    put(db, tweets=[post(f"t{n}", "a", n) for n in range(30)], engagements=acted)
    snapshot = snapshot_of(db)
    card, model = train(snapshot, Plan("prior"))
    scores = model.predict(snapshot, pairs_of(snapshot, [("u1", "t9", 200)]))
    assert card["actions"] == ["like"]
    assert np.isnan(scores[0]).tolist() == [False, True, True, True]


def test_a_slice_s_posts_are_its_examples_and_their_negatives(world):
    tag = world.whole.tables.nodes["Hashtag"]["key"].to_list()[::2]
    plan = plan_for(None, world.whole, PairRequest(hashtags=tag).model_dump())
    rows = split(world.whole, plan).all_rows
    assert 0 < len(plan.tweets) < len(world.whole.tweet_ids) / 2
    assert len(rows) > 100
    assert set(rows.pairs.tweet) <= set(plan.tweets)
