"""How served models have done on outcomes that came after their training."""

import json

from graph.core.clock import iso, now
from graph.state.store import Store
from ml.core.registry import load
from ml.core.results import Card, LiveQuality
from ml.core.task import Task
lazy from graph.snapshot.files import Snapshot

MAX_MEASUREMENTS = 2000


def history(store: Store, card: Card) -> list[LiveQuality]:
    """A model's measurements, oldest first."""
    try:
        return json.loads(store.read(_file_name(card)) or "[]")
    except ValueError:  # A damaged series starts anew.
        return []


def with_history(store: Store, card: Card) -> Card:
    return card | {"live": history(store, card)}


def measure(task: Task, store: Store, snapshot: Snapshot, model_id: str) -> LiveQuality | None:
    """Measure a model and add that to its history; None if too little is new."""
    card, predictor = load(store, model_id)
    earlier = history(store, card)
    quality = task.live_quality(snapshot, card, predictor, earlier[-1] if earlier else None)
    if not (quality and quality["metrics"] and quality["outcomes"] >= task.min_outcomes):
        return None
    record(store, card, quality | {"at": iso(now())})
    return quality


def record(store: Store, card: Card, quality: LiveQuality) -> None:
    measurements = [*history(store, card), quality][-MAX_MEASUREMENTS:]
    store.write(_file_name(card), json.dumps(measurements).encode())


def _file_name(card: Card) -> str:
    return f"models/{card['id']}/live.json"
