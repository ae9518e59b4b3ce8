"""The job `score-TASK` of a node task: for every user, or on schedule for those who changed."""

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.schema import ENDS
from graph.results.written_back import write_user_values
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state import changelog, jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.candidate import Report
from ml.core.registry import Registry, load
from ml.core.results import Scoring
from workers.learning.batch import stash
from workers.schedule import last_scoring, record_scoring


def run(db: Database, job: Run) -> Scoring:
    """`job.parameters` are a `ScoreRequest`'s, and maybe `scheduled`."""
    store, task, scheduled = Store(), tasks.of_job(job.task).name, job.parameters.get("scheduled")
    snapshot = SnapshotCache(db).catch_up(job.report)
    model_id, users = Registry(store).model_id(task, job.parameters["model"]), None
    last = last_scoring(store, task)
    jobs.drop_scheduled(db, job.task)  # There would be thousands a day.
    if scheduled and last and last["active"] == model_id:
        # The graph keeps one model's scores, even if a user's job named another than the active.
        model_id = last["model"]
        users = _changed(db, snapshot, changelog.Position(*last["position"]))
    rows, result = write_scores(db, store, snapshot, model_id, users, job.report)
    return result if scheduled else result | {"batch": stash(store, rows)}


def write_scores(
    db: Database,
    store: Store,
    snapshot: Snapshot,
    model_id: str,
    users: np.ndarray | None,
    report: Report,
) -> tuple[pl.DataFrame, Scoring]:
    """Score `users`, or with None all, and write that to the graph. Also returns their scores."""
    card, classifier = load(store, model_id)
    task, active = classifier.task, Registry(store).active_models().get(card["task"])
    numbers = np.arange(len(snapshot.user_ids)) if users is None else users
    report(f"Scoring {len(numbers):,} accounts with {model_id}")
    scores = classifier.scores(snapshot, numbers)
    columns = {"user_id": snapshot.user_ids[numbers], task.score_property: scores}
    rows = pl.DataFrame(columns, nan_to_null=True)
    extra = task.extra_properties(snapshot, classifier, scores) if users is None else []
    values = rows.with_columns(pl.lit(model_id).alias(task.model_property), *extra)
    values = values.drop_nulls(task.score_property)
    report("Writing the scores back")
    write_user_values(db, values, replace=users is None)
    record_scoring(store, task.name, model_id, active, snapshot.state.position)
    return rows, {
        "model": model_id,
        "scored": values.height,
        "too_little_known": rows.height - values.height,
        "trained_on": task.trained_on(card),
        "caveat": task.caveat,
    }


def _changed(db: Database, snapshot: Snapshot, since: changelog.Position) -> np.ndarray | None:
    """The users that the log names since then, or None if it no longer says."""
    if since == snapshot.state.position:
        return np.empty(0, np.int32)
    rows = changelog.between(db, since, snapshot.state.position, changelog.KEPT_ROWS)
    if rows is None:
        return None
    ends = ENDS | dict.fromkeys(("User", "TIED"), ("User", ""))
    ids = pl.concat(
        rows.filter(pl.col("kind").is_in([k for k in ends if ends[k][side] == "User"]))[column]
        for side, column in enumerate(("src", "dst"))
    )
    users = np.unique(snapshot.users(ids))
    return users[users < len(snapshot.user_ids)]
