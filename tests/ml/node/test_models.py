"""What every bot model must do. A new file in ml/node/models joins in."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import torch

from graph.core.clock import to_millis
from graph.core.errors import NotReady
from graph.ingest.simulate import START
from graph.state.store import Store
from ml.core.catalogue import Catalogue
from ml.core.plan import Plan
from ml.core.registry import Registry, load
from ml.core.selection import Trial, choose
from ml.node import reasons
from ml.node.models import MODELS
from ml.tasks.bots import TASK
from tests.graphs import put, snapshot_of
from tests.ml.node.changes import changed, evaluate, everyone, plan, train, without_profiles

UNTIL = to_millis(START + timedelta(days=9))


@pytest.fixture(scope="module", params=MODELS.names())
def name(request):
    return request.param


@pytest.fixture(scope="module")
def trained(graph, name):
    return train(graph, plan(name, until=UNTIL))


def auc(card):
    return card["metrics"]["test"][card["name"]]["overall"]["auc"]


def test_it_learns_and_is_calibrated(graph, name, trained):
    card, classifier = trained
    held_out = card["metrics"]["validation"][name]["overall"]
    assert held_out["auc"] >= (0.5 if name == "prior" else 0.8)
    # The test holds whole rings, which no label reaches along their ties.
    assert name in ("prior", "belief-propagation") or auc(card) > 0.8
    assert held_out["calibration_error"] < 0.06
    assert sum(card["data"]["labels"].values()) == len(classifier.labels) == 315


def test_a_stored_model_scores_alike_whatever_the_batch(graph, trained, tmp_path):
    card, classifier = trained
    store = Store(str(tmp_path))
    Registry(store).save(card, classifier.dump())
    stored, whole = load(store, card["id"])[1], classifier.scores(graph, everyone(graph))
    for users in (np.array([7]), np.array([300, 2, 41])):
        np.testing.assert_allclose(stored.scores(graph, users), whole[users], atol=2e-6)
    assert all(file.endswith((".json", ".txt", ".safetensors")) for file in classifier.dump())
    assert not any(
        b'"%s"' % graph.user_ids[5].encode() in data for data in classifier.dump().values()
    )


def test_scoring_in_parts_changes_no_score(graph, trained, monkeypatch):
    whole = trained[1].scores(graph, everyone(graph))
    monkeypatch.setattr("ml.node.neighbourhood.BATCH_SIZE", 37)
    np.testing.assert_allclose(trained[1].scores(graph, everyone(graph)), whole, atol=2e-6)


@pytest.mark.parametrize("kind", ["sage", "relational-gnn"])
def test_a_network_scores_as_it_was_trained(graph, kind):
    """Training takes the full batch, and scoring takes mini-batches."""
    classifier = train(graph, plan(kind))[1]
    model, neighbourhood = classifier.model, classifier.neighbourhood(graph, everyone(graph)[::3])
    seeds, one_hop, adjacencies = model.full_batch(neighbourhood, torch.device("cpu"))
    batch = seeds.double(), one_hop.double(), [links.double() for links in adjacencies]
    at_once = torch.stack([network(*batch) for network in model.frozen]).mean(dim=0)
    np.testing.assert_allclose(model.raw_logits(neighbourhood), at_once.detach(), atol=1e-6)


def test_neither_test_labels_nor_later_events_change_the_fit(graph, name, trained):
    flipped = pl.col("label").replace({"bot": "human", "human": "bot"})
    other = changed(
        graph,
        label=pl.when(pl.col("split") == "test").then(flipped).otherwise("label"),
        group=pl.lit("other"),
        edges=lambda _, rows: rows.filter(pl.col("at") < UNTIL),
    )
    card, classifier = train(other, plan(name, until=UNTIL))
    assert classifier.dump() == trained[1].dump()
    assert auc(card) == pytest.approx(1 - auc(trained[0]))
    relabelled = changed(
        graph, label=pl.when(pl.col("split") == "test").then(flipped).otherwise("label")
    )
    users = everyone(graph)
    np.testing.assert_array_equal(
        classifier.scores(relabelled, users), classifier.scores(graph, users)
    )


def test_reasons_add_up_to_the_score(graph, trained):
    bot = (graph.tables.nodes["User"]["label"] == "bot").arg_true()[:1].to_numpy()
    model, neighbourhood = trained[1].model, trained[1].neighbourhood(graph, bot)
    typical = neighbourhood[np.array([0])]
    typical.seeds.inputs[:] = model.setup.typical
    for links in typical.seeds.links.values():
        links.data[:] = 0
        links.eliminate_zeros()
    contrast = np.array([-1, 1])
    gap = (model.logits(neighbourhood) - model.logits(typical)) @ contrast
    effects = reasons.shapley_values(model, neighbourhood, contrast)
    assert effects.sum() == pytest.approx(gap[0], abs=1e-6)


def test_profiles_alone_will_do(graph, name):
    card, _ = train(changed(graph, edges=lambda _, rows: rows.clear()), plan(name))
    assert card["data"]["relations"] == []
    assert auc(card) == 0.5 if name in ("prior", "belief-propagation") else auc(card) > 0.8
    assert ("edges" in card["lacked"]) == (name not in ("prior", "mlp", "svm"))


@pytest.mark.parametrize("kind", ["graph-gbt", "sage", "relational-gnn"])
def test_retweets_stand_in_for_follows_and_profiles(graph, kind):
    bare = without_profiles(
        graph, edges=lambda name, rows: rows.clear() if name == "FOLLOWS" else rows
    )
    card, _ = train(bare, plan(kind))
    assert "retweets" in card["data"]["relations"]
    assert "follows" not in card["data"]["relations"]
    assert auc(card) > 0.8


@pytest.mark.parametrize("tie", ["follows", "retweets"])
def test_belief_propagation_is_exact_on_chains(db, tie):
    """Labelled pairs set the potentials. A bot leads to x, x to y, and z stands alone."""
    ends = [("bot", "bot")] * 5 + [("human", "human")] * 8 + [("bot", "human")]
    pairs = [*((f"a{n}", f"b{n}") for n in range(len(ends))), ("seed", "x"), ("x", "y")]
    labels = [*zip(np.ravel(pairs), np.ravel(ends), strict=False), ("seed", "bot")]
    if tie == "follows":
        put(db, follows=pairs)
    else:
        put(db, tweets=[(b, b) for _, b in pairs], engagements=[(*p, "retweet") for p in pairs])
    put(db, users=[{"id": "z", "followers_count": 1}], labels=labels)
    graph = snapshot_of(db)
    _, classifier = train(graph, Plan("belief-propagation", settings={"steps": 60}))
    classifier.model.calibration = [1, 0]

    joint, prior = np.array([[9, 1], [2, 6]]), np.array([17, 12]) / 29
    potentials = joint / np.outer(joint.sum(axis=1), joint.sum(axis=0))
    xy = (potentials[1] * prior)[:, None] * potentials * prior
    exact = [xy[1].sum() / xy.sum(), xy[:, 1].sum() / xy.sum(), prior[1]]
    scores = classifier.scores(graph, graph.users(pl.Series(["x", "y", "z"])))
    np.testing.assert_allclose(scores, exact, atol=1e-5)


@pytest.mark.parametrize("kind", ["graph-gbt", "mlp"])
def test_given_features_count(graph, kind):
    hint = (pl.col("label") == "bot") + pl.Series(np.random.default_rng(0).random(400))
    bare = without_profiles(graph, edges=lambda _, rows: rows.clear())
    given = changed(bare, feature_names=["feature_x"], feature_values=pl.concat_list(hint))
    card, _ = train(given, plan(kind))
    assert (card["data"]["inputs"], auc(card)) == (["feature_x"], 1)


def test_the_svm_finds_a_ring_of_values_and_a_cut_keeps_the_rare_kind(graph, monkeypatch):
    """No straight line parts bots, who are in the middle, from humans, who are around them."""
    monkeypatch.setattr("ml.node.models.svm.FITTED_ROWS", 40)
    points = np.random.default_rng(0).normal(0, 0.3, (400, 2))
    inner = np.hypot(*points.T) < 0.15
    given = changed(
        without_profiles(graph, edges=lambda _, rows: rows.clear()),
        label=pl.Series(np.where(inner, "bot", "human")),
        feature_names=["feature_x", "feature_y"],
        feature_values=pl.Series(points.tolist()),
    )
    card, classifier = train(given, plan("svm"))
    assert auc(card) > 0.95
    assert classifier.scores(given, everyone(given)).mean() == pytest.approx(inner.mean(), abs=0.04)


def test_labels_that_mean_nothing_are_not_learned(graph):
    """A label that reached its own features through a neighbour would show here."""
    coin = np.random.default_rng(1).choice(["bot", "human"], 400)
    noise = changed(graph, label=pl.Series(coin), split=pl.lit(None))
    card, classifier = train(noise, plan("stack"))
    assert card["metrics"]["test"] is None
    assert all(f["overall"]["auc"] < 0.6 for f in card["metrics"]["validation"].values())
    assert np.abs(classifier.scores(noise, everyone(noise)) - 0.5).mean() < 0.1


def test_too_few_labels_point_to_the_analyses_that_need_none(graph):
    few = changed(graph, label=pl.when(pl.col("label") == "human").then("label"))
    with pytest.raises(NotReady, match=r"found 0 bot, \d+ human;.*analyze coordination"):
        train(few, plan("graph-gbt"))


@pytest.mark.parametrize(
    ("leader", "lead", "kept"),
    [("graph-gbt", 1, "stack"), ("graph-gbt", 3, "graph-gbt"), ("prior", 1, "prior")],
)
def test_the_stack_is_kept_unless_another_is_clearly_ahead(leader, lead, kept):
    """`lead` is in standard errors."""
    trials, noise = {}, np.tile([-10.0, 10], 50)
    for name in ("prior", "graph-gbt", "stack"):
        parts = noise + lead if name == leader else np.zeros(100) - (name != "stack")
        trials[name] = Trial(MODELS.kind(name), 0, {"overall": {"rce": parts.mean()}}, parts)
    assert choose(TASK, trials) == kept


@pytest.mark.parametrize("method", ["fit", "raw_logits"])
def test_a_failing_model_is_left_out(graph, monkeypatch, method):
    def fail(*_):
        raise TypeError("an argument is missing")

    monkeypatch.setattr(Catalogue, "names", lambda self: [*self.baselines, "graph-gbt"])
    monkeypatch.setattr(MODELS.kind("graph-gbt"), method, fail)
    quick = Plan(settings={"rounds": 8})
    comparison, _ = evaluate(graph, quick)
    assert "graph-gbt" not in comparison["models"]
    for outcome in (train(graph, quick)[0], comparison):
        assert outcome["skipped"] == {
            "graph-gbt": "it failed with TypeError: an argument is missing"
        }
