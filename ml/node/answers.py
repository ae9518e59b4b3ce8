"""One account's bot score with all that a reader needs to weigh it."""

from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import NotFound
from graph.query.handles import id_of
from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml.node.detector import load
from ml.node.notes import CAVEAT, trained_on
from ml.node.reasons import neighbours, reasons

STUB = (
    "Too little is known about this account to score it: it is a stub, or lacks what the model "
    "was trained on. Load or collect its profile."
)
FITTED = "The model was trained on this account's label, so the score is no test of it."


def explained(store: Store, snapshot: Snapshot, user_id: str, model_id: str) -> dict[str, Any]:
    card, detector = load(store, model_id)
    user_id = id_of(snapshot.tables.nodes["User"], user_id)
    users = snapshot.users(pl.Series([user_id]))
    if users[0] == len(snapshot.user_ids):
        raise NotFound(f"There is no user {user_id!r} in the graph; load or collect it first.")
    score = detector.scores(snapshot, users)[0]
    answer = {
        "user_id": user_id,
        "bot_score": None,
        "known": False,
        "note": STUB,
        "reasons": [],
        "neighbours": [],
        "model": card["id"],
        "trained_on": trained_on(card),
        "caveat": CAVEAT,
    }
    if np.isnan(score):
        return answer
    area = detector.area(snapshot, users)
    return answer | {
        "bot_score": float(score),
        "known": True,
        "note": None if np.isnan(area.around.labels[users[0]]) else FITTED,
        "reasons": reasons(detector.model, area),
        "neighbours": neighbours(detector.model, area),
    }
