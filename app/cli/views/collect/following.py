"""Start a collection and follow its job, which may never end."""

from typing import Annotated, Any

import typer

from app.cli.calls import Call, follow
from app.cli.common import note
from graph.core.errors import Problem
from workers.operations.core import Queued
lazy from graph.state import jobs

Background = Annotated[bool, typer.Option("--background", help="Return at once and let it run.")]


def collect(call: Call, background: bool, **local: Any) -> dict[str, Any]:
    """Queue a collection, and return its `job`, `state` and any result. Ctrl-C stops it."""
    queued = call.start(**local)
    assert isinstance(queued, Queued)
    if background:
        note("`flockgraph collect status` shows it, and `flockgraph collect stop` ends it.")
        return {"job": queued.job_id, "state": "queued"}
    try:
        job = follow(call.context.db, queued.job_id, patience=float("inf"))
    except KeyboardInterrupt:
        job = jobs.cancel(call.context.db, queued.job_id)
    if job["state"] == "failed":
        raise Problem(job["error"])
    if job["state"] == "cancelled":
        note("Stopped. The same command resumes it.")
    return {"job": queued.job_id, "state": job["state"], **(job["result"] or {})}
