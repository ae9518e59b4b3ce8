"""This process takes a job, and the shared home's worker helps with its parts."""

import polars as pl
import pytest

from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.state import jobs
from ml import tasks
from ml.core import training
from ml.core.registry import Registry
from tests.graphs import snapshot_of
from tests.support import eventually
from tests.workers.learning.test_retraining import train
from workers.learning.plans import plan_for


@pytest.fixture
def company(store, db, monkeypatch):
    """Lets each offer wait until the worker has begun its first part."""
    from workers.learning import tuning
    from workers.runtime import sharing

    offer = sharing.SubJobs.offer

    def patient(self, task, parts):
        offer(self, task, parts)
        first = next(iter(self.ids.values()))
        eventually(lambda: jobs.get(db, first)["state"] != "queued", 120)

    assert not sharing.other_workers_online()
    for module in (sharing, tuning):
        monkeypatch.setattr(module, "other_workers_online", lambda: True)
    monkeypatch.setattr(sharing.SubJobs, "offer", patient)
    write(db, Batch(simulate(users=200, engagements=6000, seed=5)))


def helped(db, task):
    return any(
        j["state"] == "succeeded" and "part_of" in j["parameters"]
        for j in jobs.latest(db, 50, task)
    )


@pytest.mark.parametrize("task", ["engagement", "bots"])
@pytest.mark.slow
def test_candidates_tuned_elsewhere_give_the_same_model(db, store, company, task):

    card = train(db, task, "stack", {"rounds": 20, "epochs": 2})
    assert helped(db, "tune")
    snapshot = snapshot_of(db)
    _, alone = training.train(tasks.get(task), snapshot, plan_for(db, snapshot, card["request"]))
    assert Registry(store).files(card) == alone.dump()


@pytest.mark.slow
def test_a_batch_in_parts_gives_the_same_rows(db, store, company, monkeypatch):
    from workers.learning import batch

    monkeypatch.setattr(batch, "PART_PAIRS", 40)
    card = train(db, "engagement", "recent-popularity")
    rows = db.read("MATCH (u)-[:LIKED]->(t) RETURN u.id AS user_id, t.id AS tweet_id LIMIT 150")
    asked = pl.DataFrame(rows).with_columns(at=pl.lit(None, pl.Int64))
    parameters = batch.prepare(store, asked, card["id"], write_back=True)
    with jobs.here(db, "predict", parameters) as job:
        result = batch.run(db, job)
    assert (helped(db, "predict"), result["written"]) == (True, 150)
    whole, _ = batch.score(db, store, asked, parameters, print)
    assert batch.fetch(store, result["batch"]).equals(whole.rows)
