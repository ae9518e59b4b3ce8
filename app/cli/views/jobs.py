from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, print_json, print_records, to_the_second
from graph.core.errors import Problem
from workers.operations.jobs import cancel_job, get_job, list_jobs


@view(list_jobs)
def _jobs(
    call: Call,
    id: Annotated[str | None, typer.Argument(metavar="ID", help="Show this job whole.")] = None,
    limit: Annotated[int, typer.Option(help="How many to list.")] = 20,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel the job ID.")] = False,
) -> None:
    if id:
        return print_json(call.also(cancel_job if cancel else get_job, id=id))
    if cancel:
        raise Problem("--cancel needs a job's id; `flockgraph jobs` lists them.")
    listing = call.also(list_jobs, **call.values, limit=limit)
    if call.as_json:
        print_json(listing["jobs"])
    else:
        print_records(
            ("id", "task", "state", "created", "detail"),
            listing["jobs"],
            created=lambda job: to_the_second(job["created_at"]),
            detail=lambda job: job["progress" if job["state"] == "running" else "error"],
        )
    if len(listing["jobs"]) == limit < (total := listing["total"]):
        note(f"These are the newest {limit:,} of {total:,} jobs; raise --limit for more.")
