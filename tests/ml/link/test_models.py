"""What every model must do, with and without impressions. A new file in ml/link/models joins in."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from graph.core.errors import NotReady, Problem
from graph.ingest.batch import ACTIONS
from graph.state.store import Store
from ml.core.plan import Plan
from ml.core.registry import Registry
from ml.link.models import MODELS
from ml.link.pairs import Pairs
from ml.link.predictor import predict
from ml.link.reasons import describe
from tests.graphs import ms, pairs_of
from tests.ml.link.worlds import CUTOFF, UNTIL, headline, quick, train

OURS = ("recent-popularity", "item-knn", "graph-gbt", "temporal-gnn", "stack")


def plan_of(name):
    return Plan(name, until=UNTIL, seed=3, settings=quick(name))


@cache
def trained_once(world, name):
    return train(world.whole, plan_of(name))


@pytest.fixture(scope="module", params=MODELS.names())
def plan(request):
    return plan_of(request.param)


@pytest.fixture(scope="module")
def trained(world, plan):
    return trained_once(world, plan.model)


@pytest.fixture(scope="module")
def score(world, trained, tmp_path_factory):
    """Scores through the store, as users get them."""
    card, model = trained
    store = Store(str(tmp_path_factory.mktemp("store")))
    Registry(store).save(card, model.dump())
    return lambda asked, snapshot=world.whole: predict(store, snapshot, asked, card["id"]).rows


def test_it_learns_and_is_reported_beside_the_baselines(world, plan, trained):
    card, _ = trained
    test = card["metrics"]["test"]
    assert set(test) == {*MODELS.baselines, plan.model}
    assert card["calibrated"] == world.impressions
    assert ("rce" if world.impressions else "mrr") in test[plan.model]["like"]
    if plan.model in OURS:
        assert headline(test[plan.model]) > headline(test["prior"])


def test_a_segmented_snapshot_gives_the_same_scores(world, score):
    newest = world.whole.tweet_ids.tail(5).to_frame("tweet_id")
    at_present = world.asked.select("user_id").unique().join(newest, how="cross")
    at_present = at_present.with_columns(at=pl.lit(None, pl.Int64))
    assert world.segmented.base.state == world.before.state
    for asked in (at_present, world.asked):
        assert score(asked, world.segmented).equals(score(asked))


def test_scores_match_the_base_rate_where_they_are_probabilities(world, score):
    shown, liked = (world.before.tables.edges[name] for name in ("SHOWN", "LIKED"))
    asked = world.asked
    if world.impressions:
        users, tweets = world.before.user_ids, world.before.tweet_ids
        asked = shown.select(
            "at", user_id=users.gather(shown["src"]), tweet_id=tweets.gather(shown["dst"])
        )
    found = score(asked)
    assert found.select(pl.col(ACTIONS).is_between(0, 1).all()).row(0) == (True,) * 4
    if world.impressions:
        assert found["like"].mean() == pytest.approx(liked.height / shown.height, rel=0.2)


def test_a_stored_model_scores_as_the_trained_one(world, trained, score):
    snapshot, asked = world.whole, world.asked
    pairs = Pairs(
        snapshot.users(asked["user_id"]),
        snapshot.tweets(asked["tweet_id"]),
        asked["at"].to_numpy(writable=True),
    )
    direct = trained[1].predict(snapshot, pairs)
    np.testing.assert_allclose(score(asked).select(ACTIONS).to_numpy(), direct, atol=1e-10)
    assert all(name.endswith((".json", ".txt", ".safetensors")) for name in trained[1].dump())


def test_no_score_depends_on_the_rest_of_its_batch(world, score):
    together = score(world.asked)
    assert score(world.asked.reverse()).reverse().equals(together)
    assert pl.concat(score(row) for row in world.asked.head(5).iter_slices(1)).equals(
        together.head(5)
    )


def test_events_at_or_after_at_change_no_prediction(world, score):
    assert score(world.asked, world.before).equals(score(world.asked, world.whole))


@pytest.mark.parametrize("name", sorted(set(MODELS.names()) - set(MODELS.kind("stack").members)))
@pytest.mark.slow
def test_events_after_until_change_no_fitted_model(world, name):
    """The stack's files and metrics include those of its members."""
    card, model = train(world.before, plan_of(name))
    later_card, later_model = trained_once(world, name)
    assert model.dump() == later_model.dump()
    assert card["metrics"]["validation"] == later_card["metrics"]["validation"]
    assert card["metrics"]["test"] is None or world.impressions


def test_unknown_ids_are_a_cold_start(world, score):
    user, tweet, _ = world.asked.row(0)
    asked = pl.DataFrame(
        {
            "user_id": [user, "new", user, "new"],
            "tweet_id": [tweet, tweet, "new", "new"],
            "at": None,
        },
        schema_overrides={"at": pl.Int64},
    )
    found = score(asked)
    assert found["cold_start"].to_list() == [False, True, True, True]
    assert found["at"].to_list() == [world.whole.present()] * 4
    assert found["like"].is_between(0, 1).all()


def test_a_draft_scores_as_the_tweet_would_once_posted(world, plan, score):
    posted = world.posted
    drafts = posted.with_columns(tweet_id=pl.lit(None, pl.String))
    found = score(pl.concat([posted, drafts])).select(ACTIONS)
    assert found.height == 10
    # This one hashes the tweet's id, which a draft does not have.
    assert found.head(5).equals(found.tail(5)) != (plan.model == "bucket-mlp")


def test_no_pairs_give_no_rows(world, score):
    assert score(world.asked.clear()).shape == (0, 9)


def test_reasons_are_in_words(world, plan, trained):
    snapshot, (user, tweet, at) = world.whole, world.asked.row(0)
    pairs = pairs_of(snapshot, [(user, tweet, (at - ms(0)) / 1000)])
    effects = trained[1].effects(snapshot, pairs)
    assert (effects is None) == (plan.model in ("prior", "bucket-mlp", "edge-sage"))
    if effects:
        assert effects.log_odds.shape == (4, 1, len(effects.names))
        assert [name for name in effects.names if "_" in describe(name)] == []


def test_a_window_and_a_scope_narrow_the_examples(world):
    def fitted(**options):
        return train(world.whole, replace(Plan("prior"), **options))[0]["data"]

    everything = fitted()["examples"]["like"]
    assert 0 < fitted(scope=np.arange(120, dtype=np.int32))["examples"]["like"] < everything
    assert fitted(since=UNTIL)["since"] >= CUTOFF.strftime("%Y-%m-%dT%H")
    with pytest.raises(NotReady, match="widen"):
        fitted(until=0)
    with pytest.raises(Problem, match="no model setting 'depth'"):
        fitted(settings={"depth": 1})
