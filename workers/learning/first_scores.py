"""Give each new account of a large graph its first score, without waiting for a merge."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.results.written_back import write_node_values
from graph.snapshot.backlog import Backlog
from graph.snapshot.excerpt import excerpt
from graph.snapshot.files import Snapshot
from graph.snapshot.following import MERGE_AFTER
from graph.snapshot.tables import updated
from graph.state import changelog
from ml.node.classifier import Classifier
from ml.node.newcomers import NewcomerScorer

# Seconds between two looks at the change log.
PAUSE = 1


class Arrivals:
    """Follows the change log from `base` on, and scores the accounts that `base` lacks."""

    def __init__(self, db: Database, classifier: Classifier, model_id: str, base: Snapshot) -> None:
        self.db, self.task, self.model_id, self.base = db, classifier.task, model_id, base
        # Whether so much has changed, or changed outside the log, that a new base is due.
        self.wants_merging = False
        self._scorer = NewcomerScorer(classifier, base)
        self._backlog = Backlog(db, base.state.position)
        self._scored = base.user_ids.clear()

    def score(self) -> None:
        """Write a score for each that has changed since the last call and has none yet."""
        if (now := changelog.position(self.db)) == self._backlog.end:
            return
        more, changes = self._backlog.extend(now, changelog.KEPT_ROWS), self._backlog.changes
        self.wants_merging = not more or self._backlog.rows > MERGE_AFTER
        if not (more and changes):
            return
        named = changelog.named_in(more.rows, "User")
        is_new = self.base.users(named) == len(self.base.user_ids)
        if len(keys := named.filter(is_new & ~named.is_in(self._scored.implode()).to_numpy())):
            tables = updated(excerpt(self.base, changes).tables, changes)
            self._write(Snapshot.of(self.base.state, tables), keys)

    def _write(self, recent: Snapshot, keys: pl.Series) -> None:
        users = np.setdiff1d(recent.users(keys), len(recent.user_ids))
        probabilities = self._scorer.probabilities(recent, users)
        values = self.task.properties(probabilities, self.model_id)
        values = values.insert_column(0, recent.user_ids[users].alias("user_id"))
        values = values.drop_nulls(self.task.score_property)
        write_node_values(self.db, values, "add")
        self._scored.append(values["user_id"])


class FirstScores:
    """Calls `arrivals.score` in a thread, so that it goes on while the next base is made."""

    def __init__(self) -> None:
        self.arrivals: Arrivals | None = None
        self._stop, self._thread = threading.Event(), ThreadPoolExecutor(1)
        self._work = self._thread.submit(self._run)

    def wants_merging(self) -> bool:
        """Also raises the error that has ended the thread, if one has."""
        if self._work.done():
            self._work.result()
        return bool(self.arrivals and self.arrivals.wants_merging)

    def close(self) -> None:
        self._stop.set()
        self._thread.shutdown()

    def _run(self) -> None:
        while not self._stop.wait(PAUSE):
            if arrivals := self.arrivals:
                arrivals.score()
