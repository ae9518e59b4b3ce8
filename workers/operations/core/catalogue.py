"""Every operation and job, found by listing the package."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import workers.operations
from workers.operations.core.context import Context
from workers.operations.core.declaration import JOBS, OPERATIONS, Operation


@cache
def operations() -> dict[str, Operation[Any]]:
    """By name."""
    for module in pkgutil.walk_packages(workers.operations.__path__, "workers.operations."):
        import_module(module.name)
    return OPERATIONS


def work_of(task: str) -> Callable[[Context], Any]:
    """The function that does the job `task`, and returns its result."""
    operations()
    return JOBS[task]
