"""The job `score-popularity`: write the current forecasts to the graph."""

from typing import TypedDict

from graph.core.db import Database
from graph.results.written_back import write_forecasts
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state import jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core.registry import Registry, load
from ml.tasks.popularity import TASK
from workers.schedule import record_scoring
lazy from ml.forecast.forecaster import Forecaster


class Written(TypedDict):
    model: str
    written: int


def run(db: Database, job: Run) -> Written:
    store, snapshot = Store(), SnapshotCache(db).catch_up(job.report)
    jobs.drop_scheduled(db, job.task)
    return write(db, store, snapshot, Registry(store).model_id(TASK.name))


def write(db: Database, store: Store, snapshot: Snapshot, model_id: str) -> Written:
    """`model_id` is the active model."""
    rows = Forecaster(snapshot, load(store, model_id)[1]).rising()
    written = write_forecasts(db, model_id, rows)
    record_scoring(store, TASK.name, model_id, model_id, snapshot.state.position)
    return {"model": model_id, "written": written}
