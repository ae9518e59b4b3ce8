"""The job `tune`: one candidate of another worker's selection, handed back through the store."""

from collections.abc import Sequence
from typing import Any, TypedDict

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from graph.state.store import Store
from ml import tasks
from ml.core.candidate import Files
from ml.core.selection import Trials
from workers.learning.plans import plan_for
from workers.runtime.sharing import SubJobs, other_workers_online

TASK = "tune"


class Tuned(TypedDict):
    # The store's key for each of the model's files.
    files: dict[str, str]
    seconds: float


class OtherWorkers(SubJobs):
    """The `RemoteTuner` of a training job. `request` holds the training's parameters."""

    def __init__(self, db: Database, job: Run, request: dict[str, Any]) -> None:
        super().__init__(db, job)
        self.request = request

    def offer_candidates(self, names: Sequence[str], digest: str, budgeted: bool) -> None:
        if names and other_workers_online():
            shared = self.request | {"for": self.job.task, "digest": digest, "budgeted": budgeted}
            self.offer(TASK, {name: shared | {"model": name} for name in names})

    def tuned(self, name: str, deadline: float | None) -> tuple[Files, float] | None:
        if not (result := self.result(name, deadline)):
            return None
        store = Store()
        files = {file: store.read(f"files/{key}") or b"" for file, key in result["files"].items()}
        return files, result["seconds"]


def run(db: Database, job: Run) -> Tuned:
    """`job.parameters` are those that `OtherWorkers.offer_candidates` gives."""
    request, store = job.parameters, Store()
    task = tasks.of_job(request["for"]).with_labels(db)
    snapshot = SnapshotCache(db).catch_up(job.report)
    plan = plan_for(db, snapshot, request)
    job.report("Preparing examples")
    experiment = task.experiment(snapshot, plan)
    if experiment.digest() != request["digest"]:
        raise NotReady("The graph has changed since this training began; its own worker goes on.")
    trials = Trials(task, experiment, plan.settings, job.report)
    model, seconds = trials.tune_alone(request["model"], request["budgeted"])
    files = {file: store.keep(data) for file, data in model.dump_tuned().items()}
    return {"files": files, "seconds": seconds}
