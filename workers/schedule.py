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
from ml import tasks
from ml.core.registry import Registry
from ml.core.results import Card
from ml.node.task import NodeTask
from ml.tasks.popularity import Popularity

# Milliseconds from one scheduled job to the next.
TRACKING_PAUSE, FAILURE_PAUSE = 3_600_000, 300_000


class Due(NamedTuple):
    """`once` names the job before it, so that two schedulers that both see this make one job."""

    task: str
    parameters: dict[str, Any]
    once: str


def due(db: Database, interval: int) -> Iterator[Due]:
    """The jobs to queue now. `interval` is that of retraining in milliseconds, or 0 for never."""
    store = Store()
    cards = Registry(store).cards()
    active_cards = {card["task"]: card for card in cards if card["active"]}
    active = [
        active_cards[task] for task in Registry(store).active_models() if task in active_cards
    ]
    if not active:
        return
    graph = graph_state(db).fingerprint()
    trainings = {
        task: jobs.latest(db, 10, f"train-{task}") for task in {*tasks.names(), *active_cards}
    }
    # A restored study starts its interval anew, and until then predicts as the original did.
    restores = jobs.latest(db, 1, "restore")
    # One training at a time leaves the worker's other place to scoring and to users' jobs.
    busy = any(map(_unfinished, [restores, *trainings.values()]))
    for card in active if interval and not busy else ():
        recent = trainings[card["task"]]
        newest = next(other for other in cards if other["task"] == card["task"])
        # A failed training counts too, or it would be tried again at every tick.
        times = [newest["trained_at"], *(job["finished_at"] for job in recent + restores)]
        is_outdated = min(map(_since, times)) >= interval and newest["graph"] != graph
        if is_outdated and "imported" not in card:  # Its examples are in another study.
            yield Due(f"train-{card['task']}", _repeated(card), _after(recent, card["id"]))
            break
    yield from _tracking(db, cards[0], interval, graph)
    for card in active:
        task = tasks.get(card["task"])
        if isinstance(task, NodeTask | Popularity):
            yield from _node_scoring(db, store, card, trainings[card["task"]])
        else:
            yield from _pair_scoring(db, store, card)


def scoring_record(task: str) -> str:
    """The file in the store that says how current a task's scores on the graph are.

    For pairs it has the time of the activation for which they were last scored again. For nodes,
    see `last_scoring`.
    """
    return f"models/{task}.scored"


def last_scoring(store: Store, task: str) -> dict[str, Any] | None:
    """The `model` that wrote a node task's scores, the `active` one, and the log's `position`."""
    return json.loads(store.read(scoring_record(task)) or "null")


def record_scoring(
    store: Store, task: str, model: str, active: str | None, position: changelog.Position
) -> None:
    """Store what `last_scoring` gives."""
    record = {"model": model, "active": active, "position": position}
    store.write(scoring_record(task), json.dumps(record).encode())


def _repeated(card: Card) -> dict[str, Any]:
    """The parameters of a model's training, for the present graph."""
    request = tasks.get(card["task"]).train_request
    fields = {
        name: card["request"][name] for name in card["request"].keys() & request.model_fields.keys()
    }
    fields |= {"task": f"train-{card['task']}", "until": None, "activate": True}
    model = {"model": fields.pop("model", None)}  # A plug-in need not be on the scheduler's host.
    return request.model_validate(fields).model_dump(exclude={"task"}) | model


def _tracking(db: Database, newest: Card, interval: int, graph: str) -> Iterator[Due]:
    recent = jobs.latest(db, 1, "track")
    pause = min(interval or TRACKING_PAUSE, TRACKING_PAUSE)
    measured = (recent and recent[0]["result"]) or newest
    has_waited = _has_waited(recent, pause) and _since(newest["trained_at"]) >= pause
    if has_waited and measured["graph"] != graph:
        yield Due("track", {}, _after(recent, graph))


def _node_scoring(db: Database, store: Store, active: Card, trainings: list[Job]) -> Iterator[Due]:
    job_task = f"score-{active['task']}"
    recent = jobs.latest(db, 10, job_task)
    # From start to start, so that a long scoring adds no pause to what new nodes wait.
    period = tasks.get(active["task"]).scoring_period
    if not _has_waited(recent, 0) or (recent and _since(recent[0]["created_at"]) < period):
        return
    last = last_scoring(store, active["task"])
    if last and last["active"] == active["id"]:
        needed = changelog.Position(*last["position"]) != changelog.position(db)
    else:  # A training writes the scores of the model that it activates.
        needed = not _unfinished([job for job in trainings if job["id"] == active["job"]])
    if needed:
        yield Due(job_task, {"model": None}, _after(recent, active["id"]))


def _pair_scoring(db: Database, store: Store, active: Card) -> Iterator[Due]:
    activated, record = Registry(store).replaced_at(active["task"]), scoring_record(active["task"])
    if not activated or store.read(record) == activated.encode():
        return
    recent = jobs.latest(db, 100, "predict")
    attempts = [job for job in recent if job["parameters"].get("activated") == activated]
    # A batch of the model before may have edges still to write.
    others = [job for job in recent if job["parameters"]["model"] != active["id"]]
    if _unfinished([job for job in others if job["parameters"]["write_back"]]):
        return
    if not has_predictions(db):
        store.write(record, activated.encode())
    elif _has_waited(attempts, 0):
        parameters = {"model": active["id"], "write_back": True, "activated": activated}
        yield Due("predict", parameters, _after(attempts, activated))


def _has_waited(recent: list[Job], pause: int) -> bool:
    """Whether the jobs have ended, the newest `pause` ago; longer ago if it failed."""
    if not recent or _unfinished(recent):
        return not recent
    failed = recent[0]["state"] != "succeeded"
    return _since(recent[0]["finished_at"]) >= max(pause, failed * FAILURE_PAUSE)


def _unfinished(recent: list[Job]) -> bool:
    return any(job["state"] not in jobs.FINISHED for job in recent)


def _after(recent: list[Job], otherwise: str) -> str:
    return recent[0]["id"] if recent else otherwise


def _since(time: str | None) -> int:
    """The milliseconds since `time`; 0 for the end of a job that has not ended."""
    return clock.now() - clock.to_millis(parse_time(time)) if time else 0
