"""The job that compares models. It stores none of them."""

import json
from importlib import import_module
from typing import Any

from graph.core.db import Database
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from graph.state.store import Store
from workers.learning.batch import fetch, stash
from workers.learning.plans import plan_for

EVALUATORS = {"evaluate-engagement": "ml.link.evaluation", "evaluate-bots": "ml.node.evaluation"}
# Too long for a job's node; the store has them.
DETAILS = ("curves", "run_curves", "training_curves", "importance")


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are an evaluation's request, and maybe the batch of `outside` scores."""
    asked, store = job.parameters, Store()
    snapshot = SnapshotCache(db).catch_up(job.report)
    outside = fetch(store, asked["outside"]) if "outside" in asked else None
    plan, evaluate = plan_for(db, snapshot, asked), import_module(EVALUATORS[job.task]).evaluate
    found, rows = evaluate(snapshot, plan, asked["models"], asked["split"], outside, job.report)
    details = store.keep(json.dumps(found).encode())
    for result in found["models"].values():
        for name in DETAILS:
            result.pop(name, None)
    return found | {"details": details, "rows": stash(store, rows)}
