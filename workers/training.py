"""The training job: catch up with the graph, train, store and activate."""

from importlib import import_module
from typing import Any

from graph.db import Database
from graph.jobs import Run
from graph.snapshot.cache import SnapshotCache
from graph.written_back import write_model
from ml.store import Store
from workers.plans import plan_for

TRAINERS = {"train-engagement": "ml.training", "train-bots": "ml.bots.training"}


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a training's request. Returns the new model's card."""
    asked, store = job.parameters, Store()
    snapshot = SnapshotCache(db).catch_up(job.report)
    train = import_module(TRAINERS[job.task]).train
    card, model = train(snapshot, plan_for(db, snapshot, asked), job.report)
    card |= {"job": job.id, "request": asked, "graph": snapshot.state.fingerprint()}
    job.report("Storing the model")
    card = store.save_model(card, model.dump())
    write_model(db, card)
    if asked["activate"]:
        card = store.activate(card)
        if card["task"] == "bots":
            from workers.bot_scores import score

            score(db, store, snapshot, card["id"], None, job.report)
    return card
