"""What can be predicted. Each file here is a task: it sets `TASK`, and the task takes its name.

The files import no array library until a method needs one, since commands and pages read them.
"""

import pkgutil
from functools import cache
from importlib import import_module

from graph.core.errors import NotFound
lazy from ml.core.task import Task


def names() -> list[str]:
    """The tasks' names in alphabetical order, without importing any."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]


@cache
def every() -> tuple[Task, ...]:
    """The tasks, in the order of their `position`."""
    modules = (import_module(f"{__name__}.{name.replace('-', '_')}") for name in names())
    return tuple(sorted((module.TASK for module in modules), key=lambda task: task.position))


def get(name: str) -> Task:
    for task in every():
        if task.name == name:
            return task
    raise NotFound(f"There is no task {name[:40]!r}; choose from {', '.join(names())}.")


def of_job(job_task: str) -> Task:
    """The task that a job such as `train-NAME` or `score-NAME` is for."""
    return get(job_task.partition("-")[2])
