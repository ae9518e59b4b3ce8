"""Choosing among models, and comparing them."""

import sys
from collections import Counter
from functools import cache

import numpy as np
import polars as pl
import pytest

from app.output import report
from graph.core.errors import NotReady, Problem
from ml.core.catalogue import Catalogue
from ml.core.metrics import within_noise
from ml.core.plan import Plan
from ml.core.selection import Trial, Trials, choose
from ml.link import features
from ml.link.model import Effects
from ml.link.models import MODELS
from ml.link.reasons import describe, reasons
from ml.link.splits import split
from ml.tasks.engagement import TASK
from tests.ml.link.worlds import UNTIL, briefest, evaluate, headline, quick, train, with_impressions


@pytest.mark.slow
def test_a_short_budget_leaves_models_out_and_says_so(world):
    card, _ = train(world.whole, Plan(budget=0, settings=quick("graph-gbt")))
    validation = card["metrics"]["validation"]
    assert list(validation) == [*MODELS.baselines, "graph-gbt"]
    assert sorted(card["skipped"]) == sorted(MODELS.names()[4:])
    assert "time budget" in card["skipped"]["temporal-gnn"]
    # A paper's model is left out for its inputs before its time is even asked about.
    reason = "time budget" if world.impressions else "lacks its inputs (impressions)"
    assert reason in card["skipped"]["edge-sage"]
    assert headline(validation[card["name"]]) > headline(validation["prior"])
    data = card["data"]
    assert data["since"] < data["validation_from"] < data["test_from"] < data["until"]


@pytest.mark.parametrize(("lead", "winner"), [(0.001, "quick"), (0.2, "slow")])
def test_of_two_that_tie_within_noise_the_faster_wins(lead, winner):
    noise = np.resize([1.0, -1.0], 400)
    trials = {}
    for name, cost, parts in [("quick", 1, 0 * noise), ("slow", 9, noise + lead)]:
        model = type("Model", (), {"scoring_cost": cost})
        trials[name] = Trial(model, 0, {"overall": {"mrr": parts.mean()}}, parts)
    assert choose(TASK, trials) == winner
    assert within_noise(np.zeros(3))


def test_a_model_that_cannot_apply_says_why(world):
    plan = Plan("stack", since=UNTIL - 86_400_000, until=UNTIL, settings=briefest("stack"))
    with pytest.raises(NotReady, match="stack cannot apply to this graph: it needs 100 outcomes"):
        train(world.whole, plan)


@with_impressions
def test_a_stack_fits_no_member_again_and_computes_features_once(world, monkeypatch):
    calls = Counter()

    def count(owner, method):
        real = getattr(owner, method)

        def counted(*args, **options):
            calls[method] += 1
            return real(*args, **options)

        monkeypatch.setattr(owner, method, counted)

    names, plan = (
        ["graph-gbt", "stack"],
        Plan(since=UNTIL - 3 * 86_400_000, until=UNTIL, settings=briefest("stack")),
    )
    trials = Trials(TASK, TASK.experiment(world.whole, plan), plan.settings, lambda step: None)
    count(MODELS.kind("graph-gbt"), "tune")
    count(MODELS.kind("graph-gbt"), "refit")
    trials.tune(names, None)
    trials.test(names)
    count(features, "compute")
    trials.tuned["stack"].model.predict(world.whole, trials.experiment.test.pairs[:10])
    assert calls == {"tune": 1, "refit": 1, "compute": 1}


def test_the_papers_splits(world):
    def ends(rows):
        return set(rows.pairs.user.tolist()), set(rows.pairs.tweet.tolist())

    apart = split(world.whole, Plan(), "disjoint")
    assert len(apart.test()) > 100
    assert not any(a & b for a, b in zip(ends(apart.train), ends(apart.test()), strict=True))
    mixed = split(world.whole, Plan(), "random-edge")
    assert len(mixed.test()) / len(mixed.all_rows) == pytest.approx(0.1, abs=0.02)
    assert not set(mixed.train.query) & set(mixed.test().query)
    assert mixed.test().pairs.at.min() < mixed.train.pairs.at.max()


@pytest.mark.slow
def test_outside_scores_are_judged_on_the_same_rows(world):
    plan = Plan(until=UNTIL, settings={"loss": "squared-error", "epochs": 1})
    found, rows = evaluate(world.whole, plan, ["edge-sage", "hashed-gbt"])
    assert set(found["models"]["edge-sage"]["paper_metrics"]) == {
        "mse",
        "precision",
        "recall",
        "f1",
    }
    groups = found["data"]["groups"]
    assert sum(size for name, size in groups.items() if "followers" in name) == rows.height
    assert sum(size for name, size in groups.items() if "readers" in name) == rows.height

    oracle = rows.reverse().with_columns(pl.col("like") * 0.98 + 0.01, retweet=None)
    judged, _ = evaluate(world.whole, Plan(until=UNTIL), ["prior"], outside=oracle)
    assert judged["models"]["prior"]["test"] == found["models"]["prior"]["test"]
    outside = judged["models"]["outside"]["test"]
    assert "retweet" not in outside
    assert outside["like"]["average_precision" if world.impressions else "mrr"] > 0.99
    with pytest.raises(Problem, match="test rows"):
        evaluate(world.whole, Plan(until=UNTIL), ["prior"], outside=oracle.head(50))

    found["notes"].append("<script>alert(1)</script>")
    page = report.render(found)
    assert all(
        f"<h2>{part}" in page for part in ("Precision", "Calibration", "Training", "Importance")
    )
    assert "<script>alert" not in page


def test_every_feature_has_words():
    assert [name for name in features.INPUTS if "_" in describe(name)] == []
    assert describe("pair_reply_count") == "earlier replies by the reader on this author's tweets"
    assert describe("hashtag_engagements_1h").endswith("with these hashtags in the last hour")


@pytest.mark.parametrize(
    ("feature", "value", "ending"),
    [
        ("sign_active_today_rank", 2, "last day or so: number 3 among all accounts"),
        ("sign_due_rank", 400, "after these engagers: little or none"),
        ("likeness_share", 0.4, "that involve the author or an engager: 40%"),
        ("reader_graph_events_since_action", 1200, "anyone since the reader's last one: 1,200"),
        ("pair_seconds_since_engagement", np.nan, "this author's tweets: there was none"),
        ("newer_than_last_read", -5400, "the reader's last tweet: 1.5 hours earlier"),
        ("reader_account_days", 730, "the age of the reader's account: 2 years"),
        ("habit_place_ratio", np.log(3), "as a multiple of the reader's usual: 3"),
        ("history_same_author", 0.031, "the reader's tweets with this author: 3.1%"),
    ],
)
def test_reasons_are_in_units_that_people_use(feature, value, ending):
    (given,) = reasons(Effects([feature], np.array([[value]]), np.ones((1, 1, 1))), (0,))
    assert given["like"][0]["text"].endswith(ending)


def breaking(monkeypatch, catalogue, name, method):
    def fail(*_, **__):
        raise TypeError("an argument is missing")

    monkeypatch.setattr(catalogue.kind(name), method, fail)


@pytest.fixture
def few_models(monkeypatch):
    monkeypatch.setattr(Catalogue, "names", lambda self: [*self.baselines, "graph-gbt"])


@cache
def usual_winner(world):
    return train(world.whole, Plan(until=UNTIL, settings=quick("graph-gbt")))[0]["name"]


@with_impressions
@pytest.mark.parametrize("method", ["__init__", "tune", "refit"])
@pytest.mark.slow
def test_a_failing_candidate_gives_way_to_the_best_of_the_others(
    world, monkeypatch, few_models, method
):
    plan, winner = Plan(until=UNTIL, settings=quick("graph-gbt")), usual_winner(world)
    breaking(monkeypatch, MODELS, winner, method)
    card, _ = train(world.whole, plan)
    assert card["name"] != winner
    assert winner not in card["metrics"]["test"]
    remark = f"{winner} was left out: it failed with TypeError: an argument is missing."
    assert remark in report.tables.remarks(card)
    with pytest.raises(TypeError, match="an argument is missing"):
        train(world.whole, Plan(winner, until=UNTIL, settings=quick(winner)))


@with_impressions
def test_a_candidate_that_cannot_be_imported_is_left_out(world, monkeypatch, few_models):
    monkeypatch.setitem(sys.modules, "ml.link.models.graph_gbt", None)
    card, _ = train(world.whole, Plan())
    assert card["name"] in MODELS.baselines
    assert "failed with ModuleNotFoundError" in card["skipped"]["graph-gbt"]
