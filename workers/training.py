"""The training job: catch up with the graph, train, store and activate."""

from typing import Any

from graph.db import Database
from graph.jobs import Run
from graph.snapshot.cache import SnapshotCache
from graph.written_back import write_model
from ml.store import Store
from ml.training import train
from workers.plans import plan_for


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a `TrainRequest`. Returns the new model's card."""
    asked, store = job.parameters, Store()
    snapshot = SnapshotCache(db).catch_up(job.report)
    card, model = train(snapshot, plan_for(db, snapshot, asked), job.report)
    card |= {"job": job.id, "request": asked, "graph": snapshot.state.fingerprint()}
    job.report("Storing the model")
    card = store.save_model(card, model.dump())
    write_model(db, card)
    return store.activate(card) if asked["activate"] else card
