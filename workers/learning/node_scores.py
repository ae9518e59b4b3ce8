"""The job `score-TASK` of a node task: for all, for a slice, or on schedule for what changed."""

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.schema import ENDS
from graph.results.written_back import write_node_values
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice, described, filters_in
from graph.snapshot.tables import locate
from graph.snapshot.user_graph import shares
from graph.state import changelog, jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.candidate import Report
from ml.core.registry import Registry, load
from ml.core.results import Scoring
from ml.node.edges import ids
from workers.learning.batch import stash
from workers.schedule import last_scoring, record_scoring


def run(db: Database, job: Run) -> Scoring:
    """`job.parameters` are a `ScoreRequest`'s, maybe with `scheduled`, or those of `classify`."""
    store, name, request = Store(), tasks.of_job(job.task).name, job.parameters
    snapshot = SnapshotCache(db).catch_up(job.report)
    model_id, last = Registry(store).model_id(name, request["model"]), last_scoring(store, name)
    jobs.drop_scheduled(db, job.task)  # There would be thousands a day.
    # The graph keeps one model's scores, even if a user's job named another than the active.
    goes_on = last if request.get("scheduled") and last and last["active"] == model_id else None
    card, classifier = load(store, goes_on["model"] if goes_on else model_id)
    task, part = classifier.task, Slice(**filters_in(request))
    keys = ids(snapshot, task.entity)
    if part.filters():
        numbers = _in_slice(db, snapshot, task.entity, part)
        job.report(f"Scoring {len(numbers):,} {task.plural} with {card['id']}")
        probabilities = classifier.probabilities(snapshot, numbers)
    else:
        changed = _changed(db, snapshot, task.entity, goes_on["position"]) if goes_on else None
        numbers = np.arange(len(keys)) if changed is None else changed
        probabilities = write_scores(db, store, snapshot, card["id"], changed, job.report)

    scored = int(np.isfinite(probabilities[:, 0]).sum())
    result: Scoring = {
        "model": card["id"],
        "scored": scored,
        "too_little_known": len(numbers) - scored,
        "trained_on": task.trained_on(card),
        "caveat": task.caveat,
    }
    if request.get("scheduled"):
        return result
    rows = keys[numbers].to_frame(task.key_columns[0])
    if request.get("name"):
        rows = rows.with_columns(task.likeliest_classes(probabilities))
        result["shares"] = classifier.shares(snapshot, numbers, probabilities)
        result["slice"] = described(request)
    # Without `classify`, a task with a positive class gives only that one's probability.
    names = task.class_columns if request.get("name") else task.score_columns
    chances = pl.DataFrame(probabilities[:, -len(names) :], list(names), orient="row")
    return result | {"batch": stash(store, rows.hstack(chances.fill_nan(None)))}


def write_scores(
    db: Database,
    store: Store,
    snapshot: Snapshot,
    model_id: str,
    numbers: np.ndarray | None,
    report: Report,
) -> np.ndarray:
    """Score these users or tweets, or with None all, write that, and return the probabilities."""
    card, classifier = load(store, model_id)
    task, active = classifier.task, Registry(store).active_models().get(card["task"])
    keys = ids(snapshot, task.entity)
    chosen = np.arange(len(keys)) if numbers is None else numbers
    report(f"Scoring {len(chosen):,} {task.plural} with {model_id}")
    probabilities = classifier.probabilities(snapshot, chosen)
    values = task.properties(snapshot, classifier, probabilities, model_id)
    values = values.insert_column(0, keys[chosen].alias(task.key_columns[0]))
    report("Writing the scores back")
    write_node_values(db, values.drop_nulls(task.score_property), replace=numbers is None)
    record_scoring(store, task.name, model_id, active, snapshot.state.position)
    return probabilities


def _in_slice(db: Database, snapshot: Snapshot, entity: str, part: Slice) -> np.ndarray:
    """The slice's posts, or the accounts in its scope that posted or retweeted within it."""
    cut = part.resolve(snapshot, db)
    if entity == "tweet":
        numbers = np.flatnonzero(cut.posts(snapshot))
    elif cut.users is not None and cut.tweets is None and not cut.has_period:
        numbers = np.unique(cut.users)
    else:
        numbers = np.unique(shares(snapshot, cut)["user"])
    if not len(numbers):
        raise part.emptiness()
    return numbers


def _changed(db: Database, snapshot: Snapshot, entity: str, position: list) -> np.ndarray | None:
    """The users or tweets that the log names since its `position`, or None if it no longer says."""
    if (since := changelog.Position(*position)) == snapshot.state.position:
        return np.empty(0, np.int32)
    rows = changelog.between(db, since, snapshot.state.position, changelog.KEPT_ROWS)
    if rows is None:
        return None
    label, keys = entity.capitalize(), ids(snapshot, entity)
    ends = ENDS | {label: (label, ""), "TIED": ("User", "")}
    named = pl.concat(
        rows.filter(pl.col("kind").is_in([k for k in ends if ends[k][side] == label]))[column]
        for side, column in enumerate(("src", "dst"))
    )
    numbers = np.unique(locate(keys, named))
    return numbers[numbers < len(keys)]
