"""A task that is one file gets training, evaluation and retraining from the core."""

import pytest

from app.output import report
from graph.state.store import Store
from ml import tasks
from ml.core.evaluation import evaluate
from ml.core.plan import Plan
from ml.core.registry import Registry, load
from ml.core.training import train
from tests.ml.node.changes import everyone
from tests.support import ROOT


@pytest.fixture
def task(monkeypatch):
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(ROOT / "tests" / "ml" / "toy")])
    tasks.every.cache_clear()
    yield tasks.get("popular")
    tasks.every.cache_clear()


def test_it_is_trained_stored_and_challenged(graph, task, tmp_path):
    registry = Registry(Store(str(tmp_path)))
    card, classifier = train(task, graph, Plan("prior", scope=everyone(graph)[:300]))
    registry.activate(registry.save(card, classifier.dump()))
    _, champion = load(registry.store, registry.model_id("popular"))

    card, _ = train(task, graph, Plan("forest", settings={"trees": 20}), champion=champion)
    assert (card["challenge"]["outcomes"], card["challenge"]["won"]) == (100, True)


def test_its_report_speaks_of_its_own_classes(graph, task):
    comparison, rows = evaluate(task, graph, Plan(settings={"trees": 3}), ["forest"])
    assert set(rows["label"]) == {"popular", "other"}
    assert "popular" in report.contents(comparison).tables["Confusion matrix of forest"].columns
    assert "bot" not in str(comparison)
