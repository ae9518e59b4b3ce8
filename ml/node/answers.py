"""One account's or post's class, with all that a reader needs to weigh it."""

import numpy as np
import polars as pl

from graph.core.errors import NotFound
from graph.query.handles import id_of
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate
from graph.state.store import Store
from ml.core.registry import load
from ml.node.edges import ids
from ml.node.reasons import neighbours, reasons
from ml.node.results import Classified

STUB = (
    "Too little is known about this {0} to score it: it is a stub, or lacks what the model was "
    "trained on. Load or collect {1}."
)
FITTED = "The model was trained on this {0}'s label, so the score is no test of it."
_WORDS = {"user": ("account", "its profile"), "tweet": ("post", "it")}


def explained(store: Store, snapshot: Snapshot, id: str, model_id: str) -> Classified:
    """For the tweet with this id, or the user with this id or handle.

    The reasons are for the task's positive class, or else for the likeliest against the next.
    """
    card, classifier = load(store, model_id)
    task, keys = classifier.task, ids(snapshot, classifier.task.entity)
    if task.entity == "user":
        id = id_of(snapshot.tables.nodes["User"], id)
    numbers = locate(keys, pl.Series([id]))
    if numbers[0] == len(keys):
        raise NotFound(f"There is no {task.entity} {id!r} in the graph; load or collect it first.")
    chances = classifier.probabilities(snapshot, numbers)
    answer: Classified = {
        "id": id,
        "label": task.likeliest_classes(chances)[0],
        "probabilities": {},
        "known": False,
        "note": STUB.format(*_WORDS[task.entity]),
        "reasons": [],
        "neighbours": [],
        "model": card["id"],
        "trained_on": task.trained_on(card),
        "caveat": task.caveat,
    }
    if answer["label"] is None:
        return answer
    second, first = (0, 1) if task.positive else chances[0].argsort(kind="stable")[-2:]
    contrast = np.eye(len(task.classes))[first] - np.eye(len(task.classes))[second]
    outcome = f"the odds of {task.classes[first]} to {task.classes[second]}"
    model, neighbourhood = classifier.model, classifier.neighbourhood(snapshot, numbers)
    is_fitted = not np.isnan(neighbourhood.subgraph.labels[numbers[0]])
    return answer | {
        "probabilities": dict(zip(task.classes, chances[0].tolist(), strict=True)),
        "known": True,
        "note": FITTED.format(*_WORDS[task.entity]) if is_fitted else None,
        "reasons": reasons(
            model, neighbourhood, contrast, "the score" if task.positive else outcome
        ),
        "neighbours": neighbours(model, neighbourhood, contrast),
    }
