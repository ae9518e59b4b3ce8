"""Tune one of a selection's candidates on another worker, and hand it back through the store."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.snapshot.cache import SnapshotCache
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core.catalogue import Files
from workers.learning.plans import plan_for
from workers.runtime.sharing import Parts, has_company

TASK = "tune"


def trainer(task: str) -> ModuleType:
    """The module that trains for a job's task, such as train-bots."""
    return import_module("ml.node.training" if task.endswith("bots") else "ml.link.training")


class Helpers(Parts):
    """The `Elsewhere` of a selection that `asked` describes."""

    def __init__(self, db: Database, job: Run, asked: dict[str, Any]) -> None:
        super().__init__(db, job)
        self.asked = asked

    def share(self, names: Sequence[str], digest: str, budgeted: bool) -> None:
        if names and has_company():
            asked = self.asked | {"for": self.job.task, "digest": digest, "budgeted": budgeted}
            self.offer(TASK, {name: asked | {"model": name} for name in names})

    def tuned(self, name: str, deadline: float | None) -> tuple[Files, float] | None:
        if not (result := self.result(name, deadline)):
            return None
        store = Store()
        files = {file: store.read(f"files/{key}") or b"" for file, key in result["files"].items()}
        return files, result["seconds"]


def run(db: Database, job: Run) -> dict[str, Any]:
    asked, store = job.parameters, Store()
    snapshot, name = SnapshotCache(db).catch_up(job.report), asked["model"]
    trials = trainer(asked["for"]).trials_for(snapshot, plan_for(db, snapshot, asked), job.report)
    if trials.digest() != asked["digest"]:
        raise NotReady("The graph has changed since this training began; its own worker goes on.")
    model, seconds = trials.tune_alone(name, asked["budgeted"])
    files = {file: store.keep(data) for file, data in model.handed_over().items()}
    return {"files": files, "seconds": seconds}
