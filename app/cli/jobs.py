from typing import Annotated

import typer

from app.cli.common import AsJson, Study, note, print_json, print_table
from app.startup_time import skip_array_libraries
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.state import jobs


def command(
    job_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Show this job whole.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="How many to list.")] = 20,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel the job ID.")] = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """List loads, trainings, analyses and collections, newest first; or cancel one."""
    skip_array_libraries()
    if cancel and not job_id:
        raise Problem("--cancel needs a job's id; `flockgraph jobs` lists them.")
    db = servers.connect()
    if job_id:
        print_json((jobs.cancel if cancel else jobs.get)(db, job_id))
    elif as_json:
        print_json(jobs.latest(db, limit))
    else:
        print_table(
            ("id", "task", "state", "created", "detail"),
            (
                (
                    *(job[key] for key in ("id", "task", "state")),
                    job["created_at"][:19] + "Z",
                    job["progress"] if job["state"] == "running" else job["error"],
                )
                for job in jobs.latest(db, limit)
            ),
        )
    if not job_id and (total := sum(jobs.counts(db).values())) > limit:
        note(f"These are the newest {limit:,} of {total:,} jobs; raise --limit for more.")
