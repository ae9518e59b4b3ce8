"""Decide which jobs are due: retraining, measuring live quality, and renewing scores."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from graph.core import clock
from graph.core.db import Database
from graph.ingest.formats.times import parse_time
from graph.results.written_back import has_predictions
from graph.snapshot.cache import graph_state
from graph.state import changelog, jobs
from graph.state.jobs import Job
from graph.state.store import Store
from ml.core.registry import Card, Registry
from workers.learning.requests import TRAININGS, Request

# The store's note of which model wrote the graph's bot scores, and how far into the log.
SCORED = "models/bots.scored"
# The store's note of the activation for which the PREDICTED edges were last scored again.
RESCORED = "models/engagement.scored"
# Milliseconds from one scheduled job to the next.
TRACKING_PAUSE, FAILURE_PAUSE = 3_600_000, 300_000
# From start to start, so that a long scoring adds no pause to what new accounts wait.
SCORING_PERIOD = 15_000


class Due(NamedTuple):
    """`once` names the job before it, so that two schedulers that both see this make one job."""

    task: str
    parameters: dict[str, Any]
    once: str


def due(db: Database, interval: int) -> Iterator[Due]:
    store = Store()
    cards = Registry(store).cards()
    whole = {card["id"] for card in cards}
    if not (
        active := {task: id for task, id in Registry(store).active_models().items() if id in whole}
    ):
        return
    graph = graph_state(db).fingerprint()
    trainings = {task: jobs.latest(db, 10, f"train-{task}") for task in TRAININGS}
    # A restored study starts its interval anew, and until then predicts as the original did.
    restores = jobs.latest(db, 1, "restore")
    # One training at a time leaves the worker's other place to scoring and to users' jobs.
    busy = any(map(_unfinished, [restores, *trainings.values()]))
    for task in active if interval and not busy else ():
        own = [card for card in cards if card["task"] == task]
        if request := _retraining(own, active[task], trainings[task] + restores, interval, graph):
            yield Due(request.task, request.parameters(), _after(trainings[task], active[task]))
            break
    yield from _tracking(db, cards[0], interval, graph)
    if "bots" in active:
        card = next(card for card in cards if card["id"] == active["bots"])
        own_training = [job for job in trainings["bots"] if job["id"] == card["job"]]
        yield from _scoring(db, store, card["id"], own_training)
    if "engagement" in active:
        yield from _rescoring(db, store, active["engagement"])


def _tracking(db: Database, newest: Card, interval: int, graph: str) -> Iterator[Due]:
    recent = jobs.latest(db, 1, "track")
    pause = min(interval or TRACKING_PAUSE, TRACKING_PAUSE)
    measured = (recent and recent[0]["result"]) or newest
    rested = _rested(recent, pause) and _since(newest["trained_at"]) >= pause
    if rested and measured["graph"] != graph:
        yield Due("track", {}, _after(recent, graph))


def _scoring(db: Database, store: Store, model_id: str, trainings: list[Job]) -> Iterator[Due]:
    recent = jobs.latest(db, 10, "score-bots")
    if not _rested(recent, 0) or (recent and _since(recent[0]["created_at"]) < SCORING_PERIOD):
        return
    last = last_scoring(store)
    if last and last["active"] == model_id:
        needed = changelog.Position(*last["position"]) != changelog.position(db)
    else:  # A training writes the scores of the model that it activates.
        needed = not _unfinished(trainings)
    if needed:
        yield Due("score-bots", {"model": None}, _after(recent, model_id))


def _rescoring(db: Database, store: Store, model_id: str) -> Iterator[Due]:
    activated = Registry(store).replaced_at("engagement")
    if not activated or store.read(RESCORED) == activated.encode():
        return
    recent = jobs.latest(db, 100, "predict")
    own = [job for job in recent if job["parameters"].get("activated") == activated]
    # A batch of the model before may have edges still to write.
    others = [job for job in recent if job["parameters"]["model"] != model_id]
    if _unfinished([job for job in others if job["parameters"]["write_back"]]):
        return
    if not has_predictions(db):
        store.write(RESCORED, activated.encode())
    elif _rested(own, 0):
        parameters = {"model": model_id, "write_back": True, "activated": activated}
        yield Due("predict", parameters, _after(own, activated))


def last_scoring(store: Store) -> dict[str, Any] | None:
    found: dict[str, Any] | None = json.loads(store.read(SCORED) or "null")
    return found


def _retraining(
    cards: list[Card], active: str, recent: list[Job], interval: int, graph: str
) -> Request | None:
    """The active model's training again, once `interval` has passed and the graph has changed."""
    newest, task = cards[0], cards[0]["task"]
    # A failed training counts too, or it would be tried again at every tick.
    times = [newest["trained_at"], *(job["finished_at"] for job in recent if job["finished_at"])]
    if min(map(_since, times)) < interval or newest["graph"] == graph:
        return None
    kind, asked = TRAININGS[task], next(card["request"] for card in cards if card["id"] == active)
    kept = {name: value for name, value in asked.items() if name in kind.model_fields}
    return kind.model_validate(kept | {"task": f"train-{task}", "until": None, "activate": True})


def _rested(recent: list[Job], pause: int) -> bool:
    if not recent or _unfinished(recent):
        return not recent
    failed = recent[0]["state"] != "succeeded"
    return _since(recent[0]["finished_at"] or recent[0]["created_at"]) >= max(
        pause, failed * FAILURE_PAUSE
    )


def _unfinished(recent: list[Job]) -> bool:
    return any(job["state"] not in jobs.FINISHED for job in recent)


def _after(recent: list[Job], otherwise: str) -> str:
    return recent[0]["id"] if recent else otherwise


def _since(time: str) -> int:
    return clock.now() - clock.to_millis(parse_time(time))
