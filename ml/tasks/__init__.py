"""What can be predicted. Each file here is a task: it sets `TASK`, and the task takes its name.

Any other name is that of a task of the user's own labels, which `labels.py` serves.

The files import no array library until a method needs one, since commands and pages read them.
"""

import pkgutil
from functools import cache
from importlib import import_module

lazy from ml.core.task import Task
lazy from ml.tasks.labels import Labels


def names() -> list[str]:
    """The files' tasks in alphabetical order, without importing any."""
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return [module.replace("_", "-") for module in modules if module != "labels"]


@cache
def every() -> tuple[Task, ...]:
    """The files' tasks, in the order of their `position`."""
    modules = (import_module(f"{__name__}.{name.replace('-', '_')}") for name in names())
    return tuple(sorted((module.TASK for module in modules), key=lambda task: task.position))


def get(name: str) -> Task:
    return next((task for task in every() if task.name == name), None) or Labels(name)


def of_job(job_task: str) -> Task:
    """The task that a job such as `train-NAME` or `score-NAME` is for."""
    return get(job_task.partition("-")[2])
