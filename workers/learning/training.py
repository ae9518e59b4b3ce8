"""The job `train-TASK`: catch up with the graph, train, store and activate."""

from contextlib import suppress

from graph.core.clock import iso
from graph.core.db import Database
from graph.core.errors import NotReady
from graph.results.written_back import write_model
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.registry import Registry, load
from ml.core.results import Card
from ml.core.task import Task
from ml.core.training import train
from ml.link.task import PairTask
from ml.node.task import NodeTask
from ml.tasks.popularity import Popularity
from workers.learning import post_scores
from workers.learning.node_scores import write_scores
from workers.learning.plans import plan_for
from workers.learning.tuning import OtherWorkers
from workers.learning.warming import WarmUpSettings, warm_up


def run(db: Database, job: Run) -> Card:
    """`job.parameters` are those of the task's `train_request`, and maybe `scheduled`."""
    registry, task = Registry(Store()), tasks.of_job(job.task).with_labels(db)
    snapshot = SnapshotCache(db).catch_up(job.report)
    # An earlier attempt may have died after it stored its model.
    card = next((card for card in registry.cards() if card["job"] == job.id), None)
    card = card or _train(db, registry, task, snapshot, job)
    write_model(db, card)
    # The other tasks' models are put to use below, which compiles all that they need.
    if isinstance(task, PairTask) and WarmUpSettings().warm_up:
        job.report("Preparing the model for its first calls")
        warm_up(registry.store, snapshot, task, card["id"])
    challenge, active = card.get("challenge"), registry.active_models().get(task.name)
    # A challenger has not beaten a model that someone activated meanwhile.
    has_won = not challenge or (challenge["won"] and active in (challenge["against"], card["id"]))
    if job.parameters["activate"] and has_won:
        card = registry.activate(card)
        if isinstance(task, NodeTask):  # The schedule renews the scores of pairs.
            write_scores(db, registry.store, snapshot, card["id"], None, job.report)
        elif isinstance(task, Popularity):
            post_scores.write(db, registry.store, snapshot, card["id"])
    return card


def _train(db: Database, registry: Registry, task: Task, snapshot: Snapshot, job: Run) -> Card:
    """Train and store a model. A scheduled one challenges the active model."""
    request, active, champion = job.parameters, None, None
    if request.get("scheduled"):
        with suppress(NotReady):  # A damaged model is simply replaced.
            active, champion = load(registry.store, registry.model_id(task.name))
    if active:
        cutoff = task.retraining_cutoff(snapshot, active)
        request = request | {"until": cutoff and iso(cutoff)}
    with OtherWorkers(db, job, request) as remote:
        plan = plan_for(db, snapshot, request)
        card, predictor = train(task, snapshot, plan, job.report, remote, champion)
    if active:
        card["challenge"]["against"] = active["id"]
    card |= {"job": job.id, "request": request, "graph": snapshot.state.fingerprint()}
    job.report("Storing the model")
    return registry.save(card, predictor.dump())
