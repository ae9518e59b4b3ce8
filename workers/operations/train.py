"""Train a model in a worker."""

from typing import Any

from pydantic import BaseModel

from graph.core.errors import Problem
from ml import tasks
from ml.core.results import Card, Scoring
from ml.core.task import Task
from ml.node.task import NodeTask
from ml.tasks.labels import ANY
from workers.operations.core import Context, Operation, Queued, Role, job, operation
lazy from graph.query import labels
lazy from workers.learning import (
    node_scores,
    post_scores,
    scheduled_scores,
    tracking,
    training,
    tuning,
)

FIT_OPTIONS = {"settings": "--set", "models": "--model NAME,..."}


def train(context: Context, request: BaseModel) -> Card:
    return training.run(context.db, context.job)


def score(context: Context, request: BaseModel | None = None) -> Scoring:
    work = scheduled_scores if context.job.parameters.get("scheduled") else node_scores
    return work.run(context.db, context.job)


def for_task(verb: str, task: Task, **details: Any) -> Any:
    """`operation` for the job `VERB-TASK`, which starts with `POST /jobs`."""
    name = f"{verb}-{task.name}"
    usual = {"name": name.replace("-", "_"), "job": name, "example": {"task": name}}
    return operation("POST /jobs", Role.admin, **usual | {"options": FIT_OPTIONS} | details)


# By the task's name.
TRAININGS: dict[str, Operation[Card]] = {
    task.name: for_task(
        "train", task, request=task.train_request, description=task.description, command=task.name
    )(train)
    for task in tasks.every()
}
SCORINGS: dict[str, Operation[Scoring]] = {
    task.name: for_task(
        "score",
        task,
        request=task.score_request,
        description=f"Give every user a {task.noun} score, and write it to the graph.",
        command=None,
    )(score)
    for task in tasks.every()
    if isinstance(task, NodeTask)
}


def labelled_task(context: Context, name: str) -> Task:
    """The task that the graph's labels call `name`, in whatever spelling, with those labels."""
    task = tasks.get(labels.find(context.db, name).name)
    if not isinstance(task, NodeTask):
        raise Problem(f"{task.name} is a task of its own; load the labels under another name.")
    return task.with_labels(context.db)


job("train-labels")(lambda context: training.run(context.db, context.job))
job("score-labels")(score)
job("score-popularity")(lambda context: post_scores.run(context.db, context.job))
job("tune")(lambda context: tuning.run(context.db, context.job))
job("track")(lambda context: tracking.run(context.db, context.job))


@for_task(
    "train",
    ANY,
    request=ANY.train_request,
    description=ANY.description,
    job=None,
    command="TASK",
    options=FIT_OPTIONS | {"name": "TASK"},
    example={"task": "train-labels", "name": "stance"},
)
def train_labels(context: Context, request: Any) -> Queued:
    task = labelled_task(context, request.name)
    parameters = request.model_dump(exclude={"task"}) | {"name": task.name}
    return context.submit(f"train-{task.name}", parameters)
