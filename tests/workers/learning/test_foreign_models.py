"""What the schedule does with an imported model, and with one whose plug-in has gone."""

import pytest

from graph.core.plugins import PluginFailed
from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from ml.core.registry import Registry
from tests.graphs import put
from tests.workers.learning.test_retraining import track, train


def trainings_due(db):
    from workers.schedule import due

    return [job for job in due(db, interval=1) if job.task.startswith("train")]


@pytest.fixture(autouse=True)
def labelled(db):
    write(db, Batch(simulate(users=150, engagements=300, impressions=False, seed=1)))


def test_an_imported_model_replaces_none_and_is_never_retrained(db, store, tmp_path):
    from workers.operations import models
    from workers.operations.core import Context

    context, file, own = Context(db=db), tmp_path / "model", train(db, "bots", "prior")
    models.export_model.run(context, models.OneModel(id="prior"), file=file)
    imported = models.import_model.run(context, file=file)
    put(db, follows=[("1", "new")])
    assert Registry(store).active_models() == {"bots": own["id"]}
    assert len(trainings_due(db)) == 1

    Registry(store).activate(imported)
    assert trainings_due(db) == []
    assert imported["id"] in track(db)  # To it, all labels are new.


@pytest.mark.slow
def test_an_absent_plugin_stays_active_and_stops_no_other_job(db, store, tmp_path, monkeypatch):
    from ml.core.registry import load

    monkeypatch.setattr("graph.core.plugins.home", lambda: tmp_path)
    (file := tmp_path / "plugins" / "mine.py").parent.mkdir()
    file.write_text("from sklearn.naive_bayes import GaussianNB\nModel = GaussianNB")
    own = train(db, "bots", "mine")
    file.unlink()
    load.cache_clear()
    put(db, follows=[("1", "new")])

    assert [job.parameters["model"] for job in trainings_due(db)] == ["mine"]
    assert track(db) == {}
    with pytest.raises(PluginFailed, match="not on this host"):
        train(db, "bots", "prior", scheduled=True)
    assert Registry(store).active_models() == {"bots": own["id"]}
