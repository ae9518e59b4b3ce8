"""The job `score-TASK` of a node task as a user starts it: for all nodes, or for a slice."""

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.results.written_back import write_node_values
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice, described, filters_in
from graph.snapshot.user_graph import shares
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.candidate import Report
from ml.core.registry import Registry, load
from ml.core.results import Card, Scoring
from ml.node.edges import ids
from ml.node.task import NodeTask
from workers.learning.batch import stash
from workers.schedule import record_scoring


def run(db: Database, job: Run) -> Scoring:
    """`job.parameters` are a `ScoreRequest`'s, or those of `classify`."""
    store, name, request = Store(), tasks.of_job(job.task).name, job.parameters
    snapshot = SnapshotCache(db).catch_up(job.report)
    card, classifier = load(store, Registry(store).model_id(name, request["model"]))
    task, part = classifier.task, Slice(**filters_in(request))
    keys = ids(snapshot, task.entity)
    if part.filters():
        numbers = _in_slice(db, snapshot, task.entity, part)
        job.report(f"Scoring {len(numbers):,} {task.plural} with {card['id']}")
        probabilities = classifier.probabilities(snapshot, numbers)
    else:
        numbers = np.arange(len(keys))
        probabilities = write_scores(db, store, snapshot, card["id"], None, job.report)

    result, rows = outcome(task, card, probabilities), keys[numbers].to_frame(task.key_columns[0])
    if request.get("name"):
        rows = rows.with_columns(task.likeliest_classes(probabilities))
        result["shares"] = classifier.shares(snapshot, numbers, probabilities)
        result["slice"] = described(request)
    # Without `classify`, a task with a positive class gives only that one's probability.
    names = task.class_columns if request.get("name") else task.score_columns
    chances = pl.DataFrame(probabilities[:, -len(names) :], list(names), orient="row")
    return result | {"batch": stash(store, rows.hstack(chances.fill_nan(None)))}


def outcome(task: NodeTask, card: Card, probabilities: np.ndarray) -> Scoring:
    """The result of a job that has given these probabilities [nodes, classes]."""
    scored = int(np.isfinite(probabilities[:, 0]).sum())
    return {
        "model": card["id"],
        "scored": scored,
        "too_little_known": len(probabilities) - scored,
        "trained_on": task.trained_on(card),
        "caveat": task.caveat,
    }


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
    values = task.properties(probabilities, model_id)
    values = values.insert_column(0, keys[chosen].alias(task.key_columns[0]))
    if len(chosen) == len(keys):
        values = values.with_columns(**task.rankings(snapshot, classifier, probabilities))
    report("Writing the scores back")
    values = values.drop_nulls(task.score_property)
    write_node_values(db, values, "replace" if numbers is None else "update")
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
