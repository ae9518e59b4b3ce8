"""The job `score-TASK` of a task that forecasts posts: write its current forecasts to the graph."""

from typing import TypedDict

from graph.core.db import Database
from graph.results.written_back import write_forecasts
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state import jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.registry import Registry, load
from workers.schedule import record_scoring


class Written(TypedDict):
    model: str
    written: int


def run(db: Database, job: Run) -> Written:
    store, snapshot = Store(), SnapshotCache(db).catch_up(job.report)
    jobs.drop_scheduled(db, job.task)
    return write(db, store, snapshot, Registry(store).model_id(tasks.of_job(job.task).name))


def write(db: Database, store: Store, snapshot: Snapshot, model_id: str) -> Written:
    """`model_id` is the active model of its task."""
    card, predictor = load(store, model_id)
    rows = tasks.get(card["task"]).current_forecasts(snapshot, predictor)
    written = write_forecasts(db, model_id, rows)
    record_scoring(store, card["task"], model_id, model_id, snapshot.state.position)
    return {"model": model_id, "written": written}
