"""Wait for a worker's job, and show its progress."""

import time
from typing import Any

lazy from tenacity import Retrying, retry_if_exception_type, wait_fixed

from app.cli.common import note, progress
from graph.core.errors import Problem, Unavailable
lazy from app.stack import rebuild
lazy from app.stack.home import Home
lazy from graph.core.db import WRITE_PATIENCE, Database
lazy from graph.state import jobs
lazy from workers.app import submit


def run_on_worker(db: Database, task: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Queue a job, show its progress and return its result."""
    job_id = submit(db, task, parameters)
    try:
        job = follow(db, job_id, WRITE_PATIENCE)
    except KeyboardInterrupt:
        note(f"The job goes on in the worker; `flockgraph jobs {job_id}` shows it, or --cancel.")
        raise
    if job["state"] != "succeeded":
        raise Problem(job["error"] or f"Job {job_id} was cancelled.")
    return job["result"] or {}


def follow(db: Database, job_id: str, patience: float) -> jobs.Job:
    """Show a job's progress until it ends, through outages of Neo4j of up to `patience` seconds.

    The time that `forget` takes to rebuild Neo4j's files does not count.
    """
    started = time.monotonic()
    with progress(f"Job {job_id} is waiting for a worker") as report:

        def outage(_: object) -> None:
            report("Waiting for Neo4j")
            rebuild.wait(Home.find())

        patiently = Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=lambda state: state.idle_for > patience,
            wait=wait_fixed(1),
            before_sleep=outage,
            reraise=True,
        )
        while (job := patiently(jobs.get, db, job_id))["state"] not in jobs.FINISHED:
            report(job["progress"] or "")
            time.sleep(min((time.monotonic() - started) / 20 + 0.01, 0.3))
    return job
