"""List loads, trainings, analyses and collections, newest first; or cancel one."""

from typing import Annotated, Any, TypedDict

from pydantic import ConfigDict, Field

from graph.core.errors import NotFound, NotReady
from graph.state import jobs
from graph.state.jobs import Job
from workers.operations.core import ById, Context, RemoteLimit, Request, Role, operation
lazy from workers.learning.batch import fetch


class JobFilter(Request):
    model_config = ConfigDict(extra="ignore")

    limit: Annotated[int, RemoteLimit(1000)] = Field(
        50, ge=1, le=100_000, description="How many to list."
    )
    task: str | None = Field(None, description="Only jobs of this task, such as load.")
    offset: int = Field(0, ge=0, le=10**12, description="How many to skip.")


class JobRowsRequest(ById):
    limit: int = Field(10_000, ge=1, le=100_000, description="How many to list.")
    offset: int = Field(0, ge=0, le=10**12, description="How many to skip.")


class Jobs(TypedDict):
    jobs: list[Job]
    total: Annotated[int, Field(description="The jobs on record, of every task.")]


class JobRows(TypedDict):
    rows: Annotated[list[dict[str, Any]], Field(description="`at` is in epoch milliseconds.")]
    total: int


@operation("GET /jobs", Role.reader)
def list_jobs(context: Context, request: JobFilter) -> Jobs:
    """List loads, trainings, analyses and collections, newest first."""
    newest = jobs.latest(context.db, request.limit, request.task, request.offset)
    return {"jobs": newest, "total": sum(jobs.counts(context.db).values())}


@operation("GET /jobs/<id>", Role.reader, command=None)
def get_job(context: Context, request: ById) -> Job:
    """Show a job's progress, result or error."""
    return jobs.get(context.db, request.id)


@operation("POST /jobs/<id>/cancel", Role.admin, command=None)
def cancel_job(context: Context, request: ById) -> Job:
    """End a queued or running job. What it has written stays."""
    return jobs.cancel(context.db, request.id)


@operation("GET /jobs/<id>/rows", Role.reader, command=None)
def job_rows(context: Context, request: JobRowsRequest) -> JobRows:
    """List the rows of a finished job: a scoring's scores, or a comparison's test rows."""
    result = result_of(jobs.get(context.db, request.id))
    if not isinstance(key := result.get("batch") or result.get("rows"), str):
        raise NotFound(f"Job {request.id} has no rows; only scorings and comparisons do.")
    rows = fetch(context.store, key)
    return {"rows": rows.slice(request.offset, request.limit).to_dicts(), "total": rows.height}


def result_of(job: Job) -> dict[str, Any]:
    if job["state"] != "succeeded":
        raise NotReady(
            job["error"] or f"Job {job['id']} is still {job['state']}; ask again shortly."
        )
    return job["result"] or {}
