"""Audiences: the shortlist, the ranker, whole lists in reports, and lists for the present."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from app.output.report import tables
from graph.ingest.batch import ACTIONS
from graph.state.store import Store
from ml.core.plan import Plan
from ml.core.registry import Registry
from ml.core.selection import Trial, choose
from ml.link import inputs
from ml.link.answers import LEAD, Ranker
from ml.link.audience.shortlist import Shortlist
from ml.link.model import Effects
from ml.link.reasons import describe, reasons
from ml.tasks.engagement import TASK
from tests.graphs import ms, pairs_of, put, snapshot_of
from tests.ml.link.worlds import UNTIL, train

without_impressions = pytest.mark.parametrize(
    "world", [False], indirect=True, ids=["no impressions"]
)


@cache
def trained(world):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ml.link.experiment.MAX_QUERIES", 400)
        patch.setattr("ml.link.experiment.TEST_QUERIES", 30)
        patch.setattr("ml.link.audience.ranker.ROUNDS", 100)
        return train(world.whole, Plan("graph-gbt", until=UNTIL, settings={"rounds": 40}))


@pytest.fixture
def ranker(world, tmp_path):
    (card, model), store = trained(world), Store(str(tmp_path))
    Registry(store).save(card, model.dump())
    return lambda snapshot=world.whole, **options: Ranker(store, snapshot, card["id"], **options)


@pytest.fixture
def tweet(world):
    return world.asked["tweet_id"][0]


def test_a_shortlist_finds_users_by_each_sign_but_none_who_has_engaged(db):
    cascade = [("early", "old"), ("peer", "old"), ("after", "old"), ("fan", "mine"), ("peer", "t")]
    put(
        db,
        tweets=[("t", "author"), ("mine", "author")],
        engagements=[(*pair, "like", at) for at, pair in enumerate([*cascade, ("later", "t")])],
        follows=[("follower", "peer")],
    )
    snapshot = snapshot_of(db)
    shortlist = Shortlist(snapshot.arrays, snapshot.tweets(pl.Series(["t"]))[0], ms(5))
    users = snapshot.user_ids.gather(shortlist.users)
    expected = {
        "active_lately": {"early", "after", "fan"},
        "author_audience": {"fan"},
        "follower": {"follower"},
        "walk": {"early", "after"},
        "comes_before": {"early"},
        "comes_next": {"after"},
    }
    assert {sign: set(users.filter(shortlist.sign(sign) > 0)) for sign in expected} == expected
    assert set(users) == {"early", "after", "fan", "follower"}


@without_impressions
@pytest.mark.slow
def test_whole_lists_are_reported_beside_the_heuristics(world):
    card, _ = trained(world)
    audience, recommended = card["lists"]["audience"], card["lists"]["recommendations"]
    assert audience["learned"]["mrr"] > audience["recently-active"]["mrr"]
    assert recommended["graph-gbt"]["mrr"] > recommended["prior"]["mrr"]
    assert audience["learned"]["hits@10"] < audience["learned"]["hits@100"] <= 1
    assert len(tables.whole_lists(card).rows) == len(audience) + len(recommended) == 8


@without_impressions
def test_events_at_or_after_at_change_no_audience(world, ranker, tweet):
    before, whole = (ranker(s, at=UNTIL).audience(tweet) for s in (world.before, world.whole))
    assert before == whole
    assert len(whole["users"]) > 100


@without_impressions
def test_a_stored_audience_is_the_trained_one_and_has_reasons_in_words(world, ranker, tweet):
    snapshot, audience = world.whole, trained(world)[1].audience
    pairs = Shortlist(snapshot.arrays, snapshot.tweets(pl.Series([tweet]))[0], UNTIL).described()
    best = np.nansum(audience.predict(snapshot, pairs), axis=1).max()
    (first,) = ranker(at=UNTIL, limit=1, explain=True).audience(tweet)["users"]
    assert first["score"] == pytest.approx(best) == sum(first[action] for action in ACTIONS)
    assert len({reason["text"] for reason in first["reasons"]["like"]}) == 5
    assert [n for n in audience.effects(snapshot, pairs[:1]).names if "_" in describe(n)] == []


@pytest.mark.slow
def test_a_drafts_wording_changes_its_audience(world, ranker):
    def scores(text):
        users = ranker(at=UNTIL).draft_audience(world.posted["author_id"][0], text, None)["users"]
        return {user["user_id"]: user["score"] for user in users}

    words = " ".join(word for word in world.posted["text"][0].split() if word.isalpha())
    assert scores(words) != scores("".join("q" if c.isalpha() else c for c in words))


def test_a_list_for_the_present_looks_ahead_without_impressions(world, ranker, tweet):
    at, user = world.whole.present() + (0 if world.impressions else LEAD), world.asked[0, 0]
    assert ranker().audience(tweet) == ranker(at=at).audience(tweet)
    assert ranker().recommendations(user) == ranker(at=at).recommendations(user)


def test_a_users_own_columns_are_inputs(db):
    users = [{"id": "u", "feature_age": 30}, {"id": "a", "feature_age": 40}]
    put(db, users=users, tweets=[("t", "a")])
    snapshot = snapshot_of(db)
    pairs = pairs_of(snapshot, [("u", "t", 1), ("a", "new", 1), ("new", "t", 1)])
    names = inputs.choose(snapshot, pairs, [], None, False)
    assert names == ("reader_feature_age", "author_feature_age")
    values = inputs.compute(snapshot, pairs, names, None, False)
    np.testing.assert_array_equal(values, [[30, 40], [40, np.nan], [np.nan, 40]])


@pytest.mark.parametrize(("behind", "winner"), [(0.04, "sampled"), (0.06, "whole")])
def test_whole_lists_decide_unless_they_are_within_a_standard_error(behind, winner):
    noise, model = np.resize([1.0, -1.0], 400), type("Model", (), {"scoring_cost": 1})
    trials = {
        "sampled": Trial(model, 0, {"overall": {"mrr": 0.9}}, np.full(9, 0.9), noise - behind),
        "whole": Trial(model, 0, {"overall": {"mrr": 0.8}}, np.full(9, 0.8), 0 * noise),
    }
    assert choose(TASK, trials) == winner


@pytest.mark.parametrize(
    ("feature", "value", "ending"),
    [
        ("tweet_seconds_since_event_1", 0.001, "last engaged with: under a second"),
        ("tweet_age_seconds", 5400, "the tweet's age: 1.5 hours"),
        ("pair_seconds_since_engagement", 300_000, "this author's tweets: 3.5 days"),
        ("reader_account_days", 1500, "the reader's account: 4.1 years"),
        ("hour_of_day", 9.5, "(UTC): 09:30"),
        ("peer_share", 0.25, "with the reader: 25%"),
        ("author_feature_age", 30, "the author's age: 30"),
    ],
)
def test_a_reason_is_in_units_that_people_use(feature, value, ending):
    (by_action,) = reasons(Effects([feature], np.array([[value]]), np.ones((1, 1, 1))), (0,))
    assert by_action["like"][0]["text"].endswith(ending)
    assert by_action["like"][0]["value"] == value
