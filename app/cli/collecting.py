"""What the collectors' commands share: starting a job, following it and finding it again."""

from typing import Annotated, Any

import typer

from app.cli.common import note
from app.cli.waiting import follow
from graph.core.errors import Problem
lazy from graph.core.db import Database
lazy from graph.state import jobs
lazy from workers.app import RUNNERS, submit

Background = Annotated[bool, typer.Option("--background", help="Return at once and let it run.")]


def collect(
    db: Database, task: str, parameters: dict[str, Any], *, background: bool
) -> dict[str, Any]:
    """Queue a collection, and return its `job`, `state` and any result. Ctrl-C stops it."""
    job_id = submit(db, task, parameters)
    if background:
        note("`flockgraph collect status` shows it, and `flockgraph collect stop` ends it.")
        return {"job": job_id, "state": "queued"}
    try:
        job = follow(db, job_id, patience=float("inf"))
    except KeyboardInterrupt:
        job = jobs.cancel(db, job_id)
    if job["state"] == "failed":
        raise Problem(job["error"])
    if job["state"] == "cancelled":
        note("Stopped. The same command resumes it.")
    return {"job": job_id, "state": job["state"], **(job["result"] or {})}


def active(db: Database) -> list[jobs.Job]:
    """The collections that are queued or running, newest first."""
    tasks = [task for task in RUNNERS if task.startswith(jobs.RESUMABLE)]
    found = [job for task in tasks for job in jobs.latest(db, 1000, task)]
    return [job for job in found if job["state"] not in jobs.FINISHED]
