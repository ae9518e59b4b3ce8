"""What every model must do, with and without impressions. A new file in ml/models joins in."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from graph.batch import ACTIONS, Batch
from graph.clock import to_millis
from graph.errors import NotReady, Problem
from graph.formats.entities import from_text
from graph.simulate import START, simulate
from graph.snapshot.files import Snapshot
from graph.writer import write
from ml.metrics import headline
from ml.models import BASELINES, model_names
from ml.pairs import Pairs
from ml.predictor import predict
from ml.store import Store
from ml.training import Plan, train
from tests.graphs import snapshot_of
from tests.support import empty

CUTOFF = START + timedelta(days=10)
UNTIL = to_millis(CUTOFF)
QUICK = {"temporal-gnn": {"epochs": 3, "engagers": 8, "history": 8}, "graph-gbt": {"rounds": 40}}


@dataclass
class World:
    """A simulated network before the cut-off, and whole."""

    impressions: bool
    before: Snapshot
    whole: Snapshot
    asked: pl.DataFrame


@pytest.fixture(scope="module", params=[True, False], ids=["impressions", "no impressions"])
def world(server, request):
    size = 14_000 if request.param else 2_500
    tables = simulate(users=200, engagements=size, impressions=request.param, seed=1)
    tables |= from_text(tables["tweets"])
    early = dict(tables)
    for name, column in [("tweets", "created_at"), ("engagements", "at"), ("follows", "at")]:
        early[name] = tables[name].filter((pl.col(column) < CUTOFF).fill_null(True))
    early |= from_text(early["tweets"])
    empty(server)
    write(server, Batch(early))
    before = snapshot_of(server)
    # Later events, also at the cut-off itself and by ids that shift everyone's number.
    extra = tables["engagements"].head(50).with_columns(user_id="0" + pl.col("user_id"), at=CUTOFF)
    write(server, Batch.concat([Batch(tables), Batch({"engagements": extra})]))
    readers = early["engagements"].select("user_id").tail(15)
    tweets = early["tweets"].sort("created_at").select(tweet_id="id").tail(10)
    asked = readers.join(tweets, how="cross").with_columns(at=pl.lit(UNTIL))
    return World(request.param, before, snapshot_of(server), asked)


@pytest.fixture(scope="module", params=model_names())
def plan(request):
    return Plan(request.param, until=UNTIL, seed=3, settings=QUICK.get(request.param, {}))


@pytest.fixture(scope="module")
def trained(world, plan):
    return train(world.whole, plan)


@pytest.fixture(scope="module")
def score(world, trained, tmp_path_factory):
    """Scores through the store, as users get them."""
    card, model = trained
    store = Store(str(tmp_path_factory.mktemp("store")))
    store.save_model(card, model.dump())
    return lambda asked, snapshot=world.whole: predict(store, snapshot, asked, card["id"]).rows


def test_it_learns_and_is_reported_beside_the_baselines(world, plan, trained):
    card, _ = trained
    test = card["metrics"]["test"]
    assert set(test) == {*BASELINES, plan.model}
    assert card["calibrated"] == world.impressions
    assert ("rce" if world.impressions else "mrr") in test[plan.model]["like"]
    if plan.model != "prior":
        assert headline(test[plan.model]) > headline(test["prior"])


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
    direct = trained[1].predict(snapshot.arrays, pairs)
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


def test_events_after_until_change_no_fitted_model(world, plan, trained):
    card, model = train(world.before, plan)
    assert model.dump() == trained[1].dump()
    assert card["metrics"]["validation"] == trained[0]["metrics"]["validation"]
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


def test_a_draft_scores_as_the_tweet_would_once_posted(server, world, score):
    query = """
        MATCH (a)-[:POSTED]->(t:Tweet {type: 'post'})-[:TAGGED]->()
        WHERE t.created_at.epochMillis > $at
        RETURN t.id AS tweet_id, a.id AS author_id, t.text AS text, t.lang AS lang,
            t.created_at.epochMillis AS at ORDER BY at LIMIT 5
    """
    posted = pl.DataFrame(server.read(query, at=UNTIL)).with_columns(
        user_id=world.asked["user_id"][:5]
    )
    drafts = posted.with_columns(tweet_id=pl.lit(None, pl.String))
    found = score(pl.concat([posted, drafts])).select(ACTIONS)
    assert found.height == 10
    assert found.head(5).equals(found.tail(5))


def test_no_pairs_give_no_rows(world, score):
    assert score(world.asked.clear()).shape == (0, 8)


def test_without_a_name_the_best_on_validation_data_wins(world):
    card, _ = train(world.whole, Plan(settings=QUICK["temporal-gnn"] | QUICK["graph-gbt"]))
    validation = card["metrics"]["validation"]
    assert list(validation) == model_names()
    assert headline(validation[card["name"]]) == max(map(headline, validation.values()))
    data = card["data"]
    assert data["since"] < data["validation_from"] < data["test_from"] < data["until"]


def test_a_window_and_a_scope_narrow_the_examples(world):
    def fitted(**options):
        return train(world.whole, replace(Plan("prior"), **options))[0]["data"]

    everything = fitted()["examples"]["like"]
    assert 0 < fitted(readers=np.arange(120, dtype=np.int32))["examples"]["like"] < everything
    assert fitted(since=UNTIL)["since"] >= CUTOFF.strftime("%Y-%m-%dT%H")
    with pytest.raises(NotReady, match="widen"):
        fitted(until=0)
    with pytest.raises(Problem, match="no model setting 'depth'"):
        fitted(settings={"depth": 1})
