"""Stop collecting."""

from contextlib import suppress
from typing import TypedDict

from pydantic import Field

from graph.core.errors import NotFound, NotReady
from workers.operations.collect.status import Platform, active
from workers.operations.core import Context, Request, Role, operation
lazy from graph.state import jobs


class Collectors(Request):
    job: str | None = Field(None, description="Only this job.")
    platform: Platform | None = Field(None, description="Only its jobs.")


class Stopped(TypedDict):
    stopped: list[str]


@operation("POST /collect/stop", Role.admin, options={"job": "JOB"}, example={"platform": "x"})
def collect_stop(context: Context, request: Collectors) -> Stopped:
    """Stop collecting. Calls under way are still stored, and a request resumes if repeated."""
    stopped = []
    for job in active(context.db):
        platform = job["task"].removeprefix("collect-")
        if request.job in (None, job["id"]) and request.platform in (None, platform):
            with suppress(NotReady):  # It has just ended by itself.
                stopped.append(jobs.cancel(context.db, job["id"])["id"])
    if request.job and not stopped:
        raise NotFound(
            f"No job {request.job!r} is collecting; `flockgraph collect status` lists them."
        )
    return {"stopped": stopped}
