"""Offer parts of a job to other workers. Its own worker does those that no other has taken."""

import time
from collections.abc import Mapping
from typing import Any, Self

from graph.core.db import Database
from graph.state import jobs
from graph.state.jobs import Run
from workers.app import app, submit


def other_workers_online() -> bool:
    """Whether there is another worker. On one host, parts would only compete for its cores."""
    names = (name for reply in app.control.ping(timeout=0.5) for name in reply)
    return sum(name.startswith("worker") for name in names) > 1


class SubJobs:
    """The parts of a job, each queued under a name. Leaving the block cancels the unfinished."""

    def __init__(self, db: Database, job: Run) -> None:
        self.db, self.job = db, job
        self.ids: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        jobs.cancel_all(self.db, list(self.ids.values()))

    def offer(self, task: str, parts: Mapping[str, dict[str, Any]]) -> None:
        for name, parameters in parts.items():
            self.ids[name] = submit(self.db, task, parameters | {"part_of": self.job.id})

    def is_taken(self, name: str) -> bool:
        """Whether another worker has begun the part. If not, none will."""
        if name in self.ids and jobs.withdraw(self.db, self.ids[name]):
            del self.ids[name]
        return name in self.ids

    def result(self, name: str, deadline: float | None = None) -> dict[str, Any] | None:
        """Wait for a part. None if it failed, lost its worker or passed the monotonic deadline."""
        while self.is_taken(name):
            part = jobs.get(self.db, self.ids[name])
            if part["state"] in jobs.FINISHED or time.monotonic() > (deadline or float("inf")):
                return part["result"]
            self.job.report(f"Waiting for another worker: {part['progress'] or name}")
            time.sleep(0.3)
        return None
