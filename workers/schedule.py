"""Decide which jobs are due: retraining, and bot scores for new accounts."""

import json
from collections.abc import Iterator
from typing import Any

from graph import changelog, clock, jobs
from graph.db import Database
from graph.formats.times import parse_time
from graph.snapshot.cache import graph_state
from ml.store import Store
from workers.requests import TRAININGS, Request, ScoreBotsRequest

# The store's note of which model wrote the graph's bot scores, and how far into the log.
SCORED = "models/bots.scored"
# Milliseconds from one scheduled scoring to the next, and to the next after a failure.
SCORING_PAUSE, FAILURE_PAUSE = 10_000, 300_000


def due(db: Database, interval: int) -> Iterator[Request]:
    store = Store()
    active = store.active_models()
    for task in active if interval else ():
        if request := _retraining(db, store, task, interval):
            yield request
    if "bots" in active and _scores_are_due(db, store, active["bots"]):
        jobs.drop_scheduled(db, "score-bots")  # There would be thousands a day.
        yield ScoreBotsRequest(task="score-bots")


def last_scoring(store: Store) -> dict[str, Any] | None:
    found: dict[str, Any] | None = json.loads(store.read(SCORED) or "null")
    return found


def _retraining(db: Database, store: Store, task: str, interval: int) -> Request | None:
    """The active model's training again, once `interval` has passed and the graph has changed."""
    recent = jobs.latest(db, 10, f"train-{task}")
    if _unfinished(recent):
        return None
    newest = next(card for card in store.cards() if card["task"] == task)
    # A failed training counts too, or it would be tried again at every tick.
    times = [newest["trained_at"], *(job["finished_at"] for job in recent)]
    if min(map(_since, times)) < interval or newest["graph"] == graph_state(db).fingerprint():
        return None
    kind, asked = TRAININGS[task], store.find_model(store.model_id(task))["request"]
    kept = {name: value for name, value in asked.items() if name in kind.model_fields}
    return kind.model_validate(kept | {"task": f"train-{task}", "until": None, "activate": True})


def _scores_are_due(db: Database, store: Store, active: str) -> bool:
    recent, last = jobs.latest(db, 10, "score-bots"), last_scoring(store)
    if _unfinished(recent):
        return False
    if recent:
        pause = SCORING_PAUSE if recent[0]["state"] == "succeeded" else FAILURE_PAUSE
        if _since(recent[0]["finished_at"]) < pause:
            return False
    if last and last["active"] == active:
        return changelog.Position(*last["position"]) != changelog.position(db)
    # A training writes the scores of the model that it activates.
    return not _unfinished(jobs.latest(db, 10, "train-bots"))


def _unfinished(recent: list[dict[str, Any]]) -> bool:
    return any(job["state"] not in jobs.FINISHED for job in recent)


def _since(time: str) -> int:
    return clock.now() - clock.to_millis(parse_time(time))
