"""The job that writes `bot_score`: for every user, or on schedule for those who changed."""

import json
from typing import Any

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
from ml.core.catalogue import Report
from ml.core.registry import Registry
from ml.node.detector import load
from ml.node.notes import CAVEAT, trained_on
from ml.node.review import most_telling
from workers.learning.batch import stash
from workers.schedule import SCORED, last_scoring


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are a `ScoreBotsRequest`'s, and maybe `scheduled`."""
    store, scheduled = Store(), job.parameters.get("scheduled")
    snapshot = SnapshotCache(db).catch_up(job.report)
    model_id, users = Registry(store).model_id("bots", job.parameters["model"]), None
    last = last_scoring(store)
    jobs.drop_scheduled(db, job.task)  # There would be thousands a day.
    if scheduled and last and last["active"] == model_id:
        # The graph keeps one model's scores, even if `score-bots` named another than the active.
        model_id, users = (
            last["model"],
            _changed(db, snapshot, changelog.Position(*last["position"])),
        )
    rows, result = score(db, store, snapshot, model_id, users, job.report)
    return result if scheduled else result | {"batch": stash(store, rows)}


def score(
    db: Database,
    store: Store,
    snapshot: Snapshot,
    model_id: str,
    users: np.ndarray | None,
    report: Report,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Score `users` and write back. With None that is all, and the review queue is made anew."""
    active, (card, detector) = Registry(store).active_models().get("bots"), load(store, model_id)
    asked = np.arange(len(snapshot.user_ids)) if users is None else users
    report(f"Scoring {len(asked):,} accounts with {model_id}")
    scores = detector.scores(snapshot, asked)
    rows = pl.DataFrame(
        {"user_id": snapshot.user_ids[asked], "bot_score": scores}, nan_to_null=True
    )
    values = rows.with_columns(bot_model=pl.when(pl.col("bot_score") >= 0).then(pl.lit(model_id)))
    if users is None:
        queue = most_telling(snapshot, detector.model.setup, scores)
        ranks = pl.repeat(None, rows.height, dtype=pl.Int64, eager=True)
        values = values.with_columns(review_rank=ranks.scatter(queue, np.arange(len(queue)) + 1))
    report("Writing the scores back")
    write_user_values(db, values.drop_nulls("bot_score"), replace=users is None)
    state = {"model": model_id, "active": active, "position": snapshot.state.position}
    store.write(SCORED, json.dumps(state).encode())
    unknown = rows["bot_score"].null_count()
    counts = {"scored": rows.height - unknown, "too_little_known": unknown}
    return rows, {"model": model_id, **counts, "trained_on": trained_on(card), "caveat": CAVEAT}


def _changed(db: Database, snapshot: Snapshot, since: changelog.Position) -> np.ndarray | None:
    """The users that the log names since then, or None if it no longer says."""
    if since == snapshot.state.position:
        return np.empty(0, np.int32)
    rows = changelog.between(db, since, snapshot.state.position, changelog.KEPT_ROWS)
    if rows is None:
        return None
    ends = ENDS | {"User": ("User", "")}
    ids = pl.concat(
        rows.filter(pl.col("kind").is_in([k for k in ends if ends[k][side] == "User"]))[column]
        for side, column in enumerate(("src", "dst"))
    )
    users = np.unique(snapshot.users(ids))
    return users[users < len(snapshot.user_ids)]
