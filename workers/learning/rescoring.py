"""Score the PREDICTED edges again once another model is active, each for its own `at`."""

from typing import Any

from graph.core.db import Database
from graph.results.written_back import outdated_predictions, renew_predictions
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core.registry import Registry
from ml.link.predictor import as_frame, predict
from workers.schedule import scoring_record

BATCH_SIZE = 250_000


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` name the `model`, and the time at which it was `activated`."""
    store, model_id, written = Store(), job.parameters["model"], 0
    while task := Registry(store).served_task(model_id):
        pairs = as_frame(outdated_predictions(db, model_id, BATCH_SIZE))
        if pairs.is_empty():
            store.write(scoring_record(task), job.parameters["activated"].encode())
            break
        snapshot = SnapshotCache(db).catch_up(job.report)
        job.report(f"Scoring {pairs.height:,} PREDICTED edges again with {model_id}")
        written += renew_predictions(db, model_id, predict(store, snapshot, pairs, model_id).rows)
    return {"model": model_id, "written": written}
