"""Decide whether it is time to retrain."""

from graph import clock, jobs
from graph.db import Database
from graph.formats.times import parse_time
from graph.snapshot.cache import graph_state
from ml.store import Store
from workers.requests import TrainRequest

TASK = "train-engagement"


def due_retraining(db: Database, interval: int) -> TrainRequest | None:
    """The active model's training again, once `interval` has passed and the graph has changed."""
    store = Store()
    if not interval or "engagement" not in store.active_models():
        return None
    recent = jobs.latest(db, 10, TASK)
    if any(job["state"] not in jobs.FINISHED for job in recent):
        return None
    newest = store.cards()[0]
    # A failed training counts too, or it would be tried again at every tick.
    times = [newest["trained_at"], *(job["finished_at"] for job in recent)]
    if clock.now() < max(clock.to_millis(parse_time(time)) for time in times) + interval:
        return None
    if newest["graph"] == graph_state(db).fingerprint():
        return None
    asked = store.find_model(store.model_id("engagement"))["request"]
    kept = {name: value for name, value in asked.items() if name in TrainRequest.model_fields}
    return TrainRequest.model_validate(kept | {"task": TASK, "until": None, "activate": True})
