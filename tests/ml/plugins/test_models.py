"""Models of the user's own, trained in this process on simulated graphs."""

import os
import runpy
from functools import cache

import numpy as np
import polars as pl
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import FunctionTransformer

from examples.simulated.snapshots import snapshot_from
from flockgraph import estimators, testing
from graph.core.errors import NotReady, Problem
from graph.core.plugins import PluginFailed
from graph.ingest.simulate import simulate
from graph.state.store import Store
from ml import exchange, tasks
from ml.core.plan import Plan
from ml.core.registry import Registry
from ml.core.selection import Trials, candidates
from ml.core.training import train
from ml.forecast.forecaster import REQUEST, Forecaster
from ml.link.pairs import Pairs
from ml.tasks.labels import Labels
from tests.ml.forecast import worlds
from tests.support import ROOT
from workers.operations import plugins
from workers.operations.core import Context

EXAMPLE = ROOT / "examples" / "own_model.py"
NETWORK = EXAMPLE.read_text()
CLASSIFIER = """
from sklearn.naive_bayes import GaussianNB

class Model(GaussianNB):
    pass
"""
REGRESSOR = """
from sklearn.linear_model import Ridge

def Model(alpha=30.0):
    return Ridge(alpha)
"""
ENGAGEMENT = tasks.get("engagement")


class TestTheExample(testing.NetworkTests):
    model = runpy.run_path(EXAMPLE)["Model"]


class TestAForest(testing.EstimatorTests):
    @staticmethod
    def model():
        return RandomForestClassifier(3, random_state=0)


@cache
def tables():
    return simulate(users=150, engagements=4000, seed=1)


@cache
def simulated():
    return snapshot_from(tables())


def latest_pairs(snapshot):
    events = snapshot.arrays.events
    return Pairs(events.user[-40:], events.tweet[-40:], events.at[-40:])


def overall(card, name):
    return card["metrics"]["validation"][name]["overall"]


@pytest.mark.parametrize(
    ("source", "settings"),
    [(NETWORK, {"hidden": "8", "epochs": "1"}), (CLASSIFIER, {"var_smoothing": "0.01"})],
    ids=["network", "classifier"],
)
def test_it_learns_engagement_and_is_served_from_its_files(add, source, settings):
    add("my_model", source)
    snapshot = simulated()
    card, model = train(ENGAGEMENT, snapshot, Plan("my-model", settings=settings))
    assert (
        overall(card, "my-model")["average_precision"] > overall(card, "prior")["average_precision"]
    )
    assert {name: str(card["settings"][name]) for name in settings} == settings
    files, pairs = model.dump(), latest_pairs(snapshot)
    assert all(name.endswith((".json", ".safetensors", ".skops")) for name in files)
    stored, scores = ENGAGEMENT.restore(card, files), model.predict(snapshot, pairs)
    np.testing.assert_allclose(stored.predict(snapshot, pairs[7:8]), scores[7:8], atol=1e-6)

    # Neither the row's own event nor a later one reaches its score.
    events = tables()["engagements"].filter(pl.col("at").dt.epoch("ms") < pairs.at[0])
    earlier, ids = snapshot_from(tables() | {"engagements": events}), pairs[:1].named(snapshot)
    first = Pairs(earlier.users(ids["user_id"]), earlier.tweets(ids["tweet_id"]), pairs.at[:1])
    np.testing.assert_allclose(stored.predict(earlier, first), scores[:1], atol=1e-6)

    if source is NETWORK:
        add("my_model", NETWORK.replace("self.head", "self.last"))
        with pytest.raises(NotReady, match="has other layers"):
            ENGAGEMENT.restore(card, files)
    add("my_model", "").unlink()
    with pytest.raises(PluginFailed, match="not on this host; install its plug-in"):
        ENGAGEMENT.restore(card, files)


def test_a_regressor_forecasts_popularity(add):
    add("mine", REGRESSOR)
    task, snapshot = tasks.get("popularity"), snapshot_from(worlds.timed(worlds.world()))
    card, model = train(task, snapshot, Plan("mine"))
    assert overall(card, "mine")["skill"] > overall(card, "prior")["skill"]
    asked = pl.DataFrame([{"tweet_id": "t399", "at": worlds.END}], REQUEST)
    add("mine", REGRESSOR.replace("alpha=30.0", "").replace("alpha", ""))  # A later version.
    stored = task.restore(card, model.dump())
    assert (
        Forecaster(snapshot, stored)
        .forecast(asked)
        .equals(Forecaster(snapshot, model).forecast(asked))
    )
    assert "mine" not in candidates(ENGAGEMENT, [], {})
    with pytest.raises(PluginFailed, match="not a model of engagement"):
        ENGAGEMENT.models.kind("mine")


def broken(method, body):
    return CLASSIFIER.replace("pass", f"def {method}(self, x, y=None): {body}")


FAULTS = {
    "absent-library": ("import absent\nModel = 1", "on import (ModuleNotFoundError"),
    "syntax": ("class Model(", "on import (SyntaxError"),
    "exits": ("raise SystemExit(1)\nModel = 1", "on import (SystemExit"),
    "no-model": ("class Model: ...", "has no `fit`"),
    "in-fit": (broken("fit", "1 / 0"), "in `fit` (ZeroDivisionError"),
    "in-predict": (broken("predict_proba", "1 / 0"), "in `predict_proba` (ZeroDivisionError"),
    "shape": (broken("predict_proba", "return [1]"), "the shape [1]"),
    "nan": (broken("predict_proba", "return x[:, :2] * float('nan')"), "NaN"),
    "range": (broken("predict_proba", "return x[:, :2] + 9"), "not between 0 and 1"),
    "foreign": (broken("fit", "import os; self.f = os.system"), "trusted = ['posix.system']"),
    "forward": (NETWORK.replace("dim=1))", "dim=1)).sum()"), "in `forward` (ValueError"),
}


def test_a_plugin_that_fails_costs_only_itself(add):
    for name, (source, _) in FAULTS.items():
        add(name, source)
    add("prior", CLASSIFIER)
    settings = {"rounds": 2}
    names = [name for name in candidates(ENGAGEMENT, [], settings) if name in (*FAULTS, "prior")]
    trials = Trials(
        ENGAGEMENT, ENGAGEMENT.experiment(simulated(), Plan()), settings, lambda _: None
    )
    trials.tune(names, None)
    assert tuple(trials.tuned) == ENGAGEMENT.models.baselines
    assert type(trials.tuned["prior"].model).__module__ == "ml.link.models.prior"
    assert "rename it" in trials.skipped["The plug-in plugins/prior.py"]
    for name, (_, message) in FAULTS.items():
        assert message in trials.skipped[name]
    with pytest.raises(PluginFailed, match="The plug-in syntax failed on import"):
        trials.tune(["syntax"], None)

    listed = {row["name"]: row for row in plugins.list_plugins.run(Context())["plugins"]}
    assert "rename it" in listed["prior"]["fault"]
    assert "SyntaxError" in listed["syntax"]["fault"]
    assert listed["in-fit"]["used_for"] == "engagement, labels"


def test_a_stored_estimator_cannot_name_other_code():
    crafted = skops.io.dumps(FunctionTransformer(os.getcwd))
    with pytest.raises(TypeError, match=r"posix\.getcwd"):
        estimators.loads(crafted, RandomForestClassifier)


def test_a_package_is_found_as_soon_as_it_is_installed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    assert "lab-model" not in ENGAGEMENT.models.names()
    (info := tmp_path / "lab-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[flockgraph.models]\nlab_model = sklearn.naive_bayes:GaussianNB\n"
    )
    assert "var_smoothing" in ENGAGEMENT.models.kind("lab-model").Settings.model_fields


def test_the_example_is_short():
    assert len(NETWORK.splitlines()) <= 40


@pytest.mark.parametrize(
    ("source", "settings"),
    [(NETWORK, {"epochs": 3}), (CLASSIFIER, {})],
    ids=["network", "classifier"],
)
def test_it_learns_labels_and_is_served_from_its_files(add, tmp_path, source, settings):
    add("mine", source)
    snapshot, rows = simulated(), tables()["labels"].select("label", "split", "group", id="user_id")
    rows = rows.with_columns(
        label=pl.when(id="1").then(pl.lit("alone")).otherwise("label"), split=None
    )
    task = Labels("camp", "user", ["alone", "bot", "human"], rows)
    card, classifier = train(task, snapshot, Plan("mine", settings=settings))
    assert overall(card, "mine")["rce"] > overall(card, "prior")["rce"]
    chances = classifier.probabilities(snapshot, np.arange(50))
    stored = task.restore(card, classifier.dump())
    np.testing.assert_allclose(
        stored.probabilities(snapshot, np.array([7])), chances[7:8], atol=1e-5
    )

    store, file = Store(str(tmp_path / "store")), tmp_path / "file"
    card = Registry(store).save(card, classifier.dump())
    if source is CLASSIFIER:
        with pytest.raises(Problem, match="may keep training rows"):
            exchange.export_model(store, snapshot, card, file)
    else:
        exchange.export_model(store, snapshot, card, file)
        assert exchange.import_model(snapshot, file)[0]["name"] == "mine"
