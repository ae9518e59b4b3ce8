"""A collection waits for Neo4j, where other jobs would fail."""

from collections.abc import Callable
from typing import Any

from graph.core.errors import Unavailable
from graph.state.jobs import Run


def through_outages[T](job: Run, work: Callable[..., T], *arguments: Any) -> T:
    """Call `work` until Neo4j answers, however long that takes."""
    while True:
        try:
            return work(*arguments)
        except Unavailable:
            job.stop.wait(1)
            job.report("Waiting for Neo4j")
