from contextlib import suppress
from typing import Annotated, Literal

import typer

from app.cli.collecting import active
from app.cli.common import AsJson, Study, print_json
from graph.core.errors import NotFound, NotReady
lazy from app.stack import servers
lazy from graph.state import jobs


def command(
    job_id: Annotated[str | None, typer.Argument(metavar="[JOB]", help="Only this job.")] = None,
    platform: Annotated[Literal["x", "bluesky"] | None, typer.Option(help="Only its jobs.")] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Stop collecting. Calls under way are still stored, and a command resumes if repeated."""
    db, stopped = servers.connect(), []
    for job in active(db):
        if job_id in (None, job["id"]) and (not platform or job["task"] == f"collect-{platform}"):
            with suppress(NotReady):  # It has just ended by itself.
                stopped.append(jobs.cancel(db, job["id"])["id"])
    if job_id and not stopped:
        raise NotFound(f"No job {job_id!r} is collecting; `flockgraph collect status` lists them.")
    if as_json:
        print_json({"stopped": stopped})
    else:
        print(f"Stopped {', '.join(stopped)}." if stopped else "Nothing is being collected.")
