"""One account's score, with all that a reader needs to weigh it."""

from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import NotFound
from graph.query.handles import id_of
from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml.core.registry import load
from ml.node.reasons import neighbours, reasons

STUB = (
    "Too little is known about this account to score it: it is a stub, or lacks what the model "
    "was trained on. Load or collect its profile."
)
FITTED = "The model was trained on this account's label, so the score is no test of it."


def explained(store: Store, snapshot: Snapshot, user_id: str, model_id: str) -> dict[str, Any]:
    """The score of the user with this id or handle, under the task's `score_property`."""
    card, classifier = load(store, model_id)
    task, user_id = classifier.task, id_of(snapshot.tables.nodes["User"], user_id)
    users = snapshot.users(pl.Series([user_id]))
    if users[0] == len(snapshot.user_ids):
        raise NotFound(f"There is no user {user_id!r} in the graph; load or collect it first.")
    score = classifier.scores(snapshot, users)[0]
    answer = {
        "user_id": user_id,
        task.score_property: None,
        "known": False,
        "note": STUB,
        "reasons": [],
        "neighbours": [],
        "model": card["id"],
        "trained_on": task.trained_on(card),
        "caveat": task.caveat,
    }
    if np.isnan(score):
        return answer
    neighbourhood = classifier.neighbourhood(snapshot, users)
    return answer | {
        task.score_property: float(score),
        "known": True,
        "note": None if np.isnan(neighbourhood.subgraph.labels[users[0]]) else FITTED,
        "reasons": reasons(classifier.model, neighbourhood),
        "neighbours": neighbours(classifier.model, neighbourhood),
    }
