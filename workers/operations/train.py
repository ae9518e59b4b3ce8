"""Train a model in a worker."""

from typing import Any

from pydantic import BaseModel

from ml import tasks
from ml.core.results import Card, Scoring
from ml.core.task import Task
from ml.node.task import NodeTask
from workers.operations.core import Context, Operation, Role, job, operation
lazy from workers.learning import node_scores, post_scores, tracking, training, tuning

FIT_OPTIONS = {"settings": "--set", "models": "--model NAME,..."}


def train(context: Context, request: BaseModel) -> Card:
    return training.run(context.db, context.job)


def score(context: Context, request: BaseModel) -> Scoring:
    return node_scores.run(context.db, context.job)


def for_task(verb: str, task: Task, **details: Any) -> Any:
    """`operation` for the job `VERB-TASK`, which starts with `POST /jobs`."""
    name = f"{verb}-{task.name}"
    usual = {"name": name.replace("-", "_"), "job": name, "example": {"task": name}}
    return operation("POST /jobs", Role.admin, options=FIT_OPTIONS, **usual | details)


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


def renew_forecasts(context: Context) -> Any:
    return post_scores.run(context.db, context.job)


for task in tasks.every():
    if task.forecasts_posts:
        job(f"score-{task.name}")(renew_forecasts)


@job("tune")
def tune(context: Context) -> Any:
    return tuning.run(context.db, context.job)


@job("track")
def track(context: Context) -> Any:
    return tracking.run(context.db, context.job)
