"""The job `track`: measure the active models on what has happened since they were trained."""

from contextlib import suppress
from typing import TypedDict

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.core.plugins import PluginFailed
from graph.snapshot.cache import SnapshotCache
from graph.state import jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core import live
from ml.core.registry import Registry
from ml.core.results import LiveQuality


class Tracking(TypedDict):
    # A fingerprint of the graph that they were measured on.
    graph: str
    # By the model's id, for those with enough new outcomes.
    measured: dict[str, LiveQuality]


def run(db: Database, job: Run) -> Tracking:
    store, snapshot = Store(), SnapshotCache(db).catch_up(job.report)
    jobs.drop_scheduled(db, job.task)
    measured = {}
    for name, model_id in Registry(store).active_models().items():
        job.report(f"Measuring {model_id}")
        # The other tasks' models are still measured, also if this one's labels are gone.
        with suppress(PluginFailed, NotFound):
            if quality := live.measure(tasks.get(name).with_labels(db), store, snapshot, model_id):
                measured[model_id] = quality
    return {"graph": snapshot.state.fingerprint(), "measured": measured}
