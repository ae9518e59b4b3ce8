from typing import Any, Literal

from flask import Response
from pydantic import BaseModel, Field, RootModel

from app.tokens import Role
from app.web.rest.routing import PREFIX, reply, route
from app.web.state import state
from graph.state import jobs
from workers.app import submit
from workers.learning.requests import (
    EvaluateBotsRequest,
    EvaluateRequest,
    ScoreBotsRequest,
    TrainBotsRequest,
    TrainRequest,
)


class Job(BaseModel):
    id: str
    task: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    parameters: dict[str, Any]
    progress: str | None
    result: dict[str, Any] | None
    error: str | None
    attempts: int
    created_at: str
    started_at: str | None
    finished_at: str | None


class Jobs(BaseModel):
    jobs: list[Job]
    total: int = Field(description="The jobs on record, of which these are the newest.")


class JobRequest(RootModel):
    root: (
        TrainRequest | EvaluateRequest | TrainBotsRequest | EvaluateBotsRequest | ScoreBotsRequest
    ) = Field(discriminator="task")


class Page(BaseModel):
    limit: int = Field(50, ge=1, le=1000)


def accepted(task: str, parameters: dict[str, Any]) -> Response:
    """Queue a job and answer 202 with it."""
    db = state().db
    job = jobs.get(db, submit(db, task, parameters))
    response = reply(job, 202)
    response.location = f"{PREFIX}/jobs/{job['id']}"
    return response


@route("POST", "/jobs", Role.admin, body=JobRequest, replies={202: Job})
def start_job(body: JobRequest) -> Response:
    """Start a training, whose result is the new model, a comparison, or bot scoring."""
    return accepted(body.root.task, body.root.parameters())


@route("GET", "/jobs", Role.reader, query=Page, replies={200: Jobs})
def list_jobs(query: Page) -> dict[str, Any]:
    """List jobs, newest first."""
    db = state().db
    return {"jobs": jobs.latest(db, query.limit), "total": sum(jobs.counts(db).values())}


@route("GET", "/jobs/<id>", Role.reader, replies={200: Job})
def get_job(id: str) -> jobs.Job:
    """Show a job's progress, result or error."""
    return jobs.get(state().db, id)


@route("POST", "/jobs/<id>/cancel", Role.admin, replies={200: Job})
def cancel_job(id: str) -> jobs.Job:
    """End a queued or running job. What it has written stays."""
    return jobs.cancel(state().db, id)
