"""The job `evaluate-TASK`: compare models, and store none of them."""

import json

from graph.core.db import Database
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.evaluation import evaluate
from ml.core.results import Comparison
from workers.learning.batch import fetch, stash
from workers.learning.plans import plan_for

# Too long for a job's node; the store has them.
DETAILS = ("curves", "run_curves", "training_curves", "importance")


def run(db: Database, job: Run) -> Comparison:
    """`job.parameters` are those of `evaluate_request`, and maybe the key of `outside` scores."""
    task, request, store = tasks.of_job(job.task).with_labels(db), job.parameters, Store()
    snapshot = SnapshotCache(db).catch_up(job.report)
    outside = fetch(store, request["outside"]) if "outside" in request else None
    plan, names = plan_for(db, snapshot, request), request["models"]
    comparison, rows = evaluate(task, snapshot, plan, names, request["split"], outside, job.report)
    details = store.keep(json.dumps(comparison).encode())
    for result in comparison["models"].values():
        for name in DETAILS:
            result.pop(name, None)
    return comparison | {"details": details, "rows": stash(store, rows)}
