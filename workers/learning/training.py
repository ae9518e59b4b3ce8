"""The training job: catch up with the graph, train, store and activate."""

from contextlib import suppress
from typing import Any

from graph.core.clock import iso, to_millis
from graph.core.db import Database
from graph.core.errors import NotReady
from graph.ingest.formats.times import parse_time
from graph.results.written_back import write_model
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core.registry import Card, Registry
from ml.link import predictor
from ml.link.splits import fair_cut
from ml.node import detector
from workers.learning.bot_scores import score
from workers.learning.plans import plan_for
from workers.learning.tuning import Helpers, trainer


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a training's request. Returns the new model's card."""
    store, task = Store(), job.task.removeprefix("train-")
    snapshot = SnapshotCache(db).catch_up(job.report)
    # An earlier attempt may have died after it stored its model.
    card = next((card for card in Registry(store).cards() if card["job"] == job.id), None)
    card = card or _trained(db, store, snapshot, job)
    write_model(db, card)
    challenge, active = card.get("challenge"), Registry(store).active_models().get(task)
    # A challenger has not beaten a model that someone activated meanwhile.
    deserved = not challenge or (challenge["won"] and active in (challenge["against"], card["id"]))
    if job.parameters["activate"] and deserved:
        card = Registry(store).activate(card)
        if task == "bots":
            score(db, store, snapshot, card["id"], None, job.report)
    return card


def _trained(db: Database, store: Store, snapshot: Snapshot, job: Run) -> Card:
    asked, task = job.parameters, job.task.removeprefix("train-")
    active: Card | None = None
    champion: Any = None
    if asked.get("scheduled"):
        with suppress(NotReady):  # A damaged model is simply replaced.
            load = detector.load if task == "bots" else predictor.load
            active, champion = load(store, Registry(store).model_id(task))
    if active and task == "engagement":
        cut = fair_cut(snapshot, to_millis(parse_time(active["data"]["until"])))
        asked = asked | {"until": cut and iso(cut)}
    with Helpers(db, job, asked) as helpers:
        plan = plan_for(db, snapshot, asked)
        card, model = trainer(task).train(snapshot, plan, job.report, helpers, champion)
    if active:
        card["challenge"]["against"] = active["id"]
    card |= {"job": job.id, "request": asked, "graph": snapshot.state.fingerprint()}
    job.report("Storing the model")
    return Registry(store).save(card, model.dump())
