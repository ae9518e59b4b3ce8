"""The job `score-TASK` as the schedule starts it: score the nodes that have changed.

For a live task, it stays for as long as the graph keeps changing and its worker is not needed.
"""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from graph.core.db import Database
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.following import is_large
from graph.snapshot.tables import locate
from graph.state import changelog, jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.registry import Registry, load
from ml.core.results import Scoring
from ml.node.edges import ids
from workers.learning.first_scores import Arrivals, FirstScores
from workers.learning.node_scores import outcome, write_scores
from workers.schedule import last_scoring

# Seconds between rounds. A round reads the whole graph, so while new accounts get first scores it
# is also followed by a rest this many times as long, of at most so many seconds.
PAUSE, REST, LONGEST_REST = 3, 4, 120
WAITING = "Waiting for changes"


def run(db: Database, job: Run) -> Scoring:
    """The result is that of the last round."""
    store, cache, name = Store(), SnapshotCache(db), tasks.of_job(job.task).name
    jobs.drop_scheduled(db, job.task)  # There would be thousands a day.
    with closing(FirstScores()) as first_scores:
        while True:
            started, snapshot = time.monotonic(), cache.catch_up(job.report)
            active, last = Registry(store).model_id(name), last_scoring(store, name)
            # The graph keeps one model's scores, also where a user's job named an inactive one.
            goes_on = last if last and last["active"] == active else None
            card, classifier = load(store, goes_on["model"] if goes_on else active)
            task = classifier.task
            changed = _changed(db, snapshot, task.entity, goes_on["position"]) if goes_on else None
            probabilities = write_scores(db, store, snapshot, card["id"], changed, job.report)
            result = outcome(task, card, probabilities)
            # A job has few attempts, and each `down` during a long stay would use one up.
            if not task.is_live or job.attempt > 1:
                return result
            if is_large(snapshot) and classifier.model.is_local:
                first_scores.arrivals = Arrivals(db, classifier, card["id"], snapshot)
                rest = min(REST * (time.monotonic() - started), LONGEST_REST)
            else:
                first_scores.arrivals, rest = None, 0
            for _ in _seconds_of_rest(job, PAUSE + rest, first_scores):
                if jobs.is_any_waiting(db) or Registry(store).active_models().get(name) != active:
                    return result
            if changelog.position(db) == snapshot.state.position:
                return result


def _seconds_of_rest(job: Run, seconds: float, first_scores: FirstScores) -> Iterator[None]:
    """Yield each second, until so many have passed or the first scores' segment is full."""
    end = time.monotonic() + seconds
    while True:
        job.stop.wait(1)
        job.report(WAITING)
        yield
        if first_scores.wants_merging() or time.monotonic() > end:
            return


def _changed(db: Database, snapshot: Snapshot, entity: str, position: list) -> np.ndarray | None:
    """The users or tweets that the log names since its `position`, or None if it no longer says."""
    if (since := changelog.Position(*position)) == snapshot.state.position:
        return np.empty(0, np.int32)
    rows = changelog.between(db, since, snapshot.state.position, changelog.KEPT_ROWS)
    if rows is None:
        return None
    keys = ids(snapshot, entity)
    return np.setdiff1d(locate(keys, changelog.named_in(rows, entity.capitalize())), len(keys))
