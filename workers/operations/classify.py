"""Classify every account or post by a task's model, and estimate each class's share."""

from typing import Literal

from pydantic import Field

from graph.core.errors import Problem
from graph.snapshot.slice import Slice
from ml import tasks
from ml.node.results import Classified
from ml.node.task import NodeTask
from workers.operations.core import ById, Context, Queued, Role, operation
lazy from graph.ingest.labels import task_name
lazy from ml.node.answers import explained

_NAME = Field(max_length=200, description="A task of your labels, or bots.")
_MODEL = Field(None, description="A model's id or kind; by default the active one.")


class ClassifyRequest(Slice):
    task: Literal["classify"]
    name: str = _NAME
    model: str | None = _MODEL


class OneExample(ById):
    name: str = _NAME
    model: str | None = _MODEL


@operation(
    "POST /jobs", Role.admin, options={"name": "TASK"}, example={"task": "classify", "name": "bots"}
)
def classify(context: Context, request: ClassifyRequest) -> Queued:
    """Give every account or post its class and probabilities, and each class its share.

    Without a slice, the classes are also written to the graph. The job's rows list them.
    """
    name, model_id = _model(context, request.name, request.model)
    parameters = request.filters() | {"name": name, "model": model_id}
    return context.submit(f"score-{name}", parameters)


@operation("GET /classes/<name>/<path:id>", Role.reader, command=None)
def explain_class(context: Context, request: OneExample) -> Classified:
    """Classify one account or post now, with the reasons that weighed most."""
    _, model_id = _model(context, request.name, request.model)
    return explained(context.store, context.snapshot(latest=True), request.id, model_id)


def _model(context: Context, task: str, model: str | None) -> tuple[str, str]:
    """The task's name as it is stored, and the model's id."""
    name = task if task in tasks.names() else task_name(task)
    if not name or not isinstance(tasks.get(name), NodeTask):
        raise Problem(f"{task[:60]!r} has no classes; `flockgraph labels` lists the tasks that do.")
    return name, context.registry.model_id(name, model)
