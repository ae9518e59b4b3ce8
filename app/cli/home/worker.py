"""Do a study's jobs on this machine, in the foreground, until Ctrl-C.

Name the study's servers and store in FLOCKGRAPH_NEO4J_URI, FLOCKGRAPH_NEO4J_PASSWORD,
FLOCKGRAPH_REDIS_URL and FLOCKGRAPH_STORE.
"""

from typing import Annotated, Literal

import typer

from app.cli.common import Study
lazy from app.stack import clients


def command(
    queue: Annotated[
        Literal["jobs", "collect"],
        typer.Option(help="Training, predictions and analyses; or collections and the schedule."),
    ] = "jobs",
    jobs: Annotated[
        int | None,
        typer.Option(min=1, max=512, metavar="N", help="Jobs at a time: 2, or 16 for collect."),
    ] = None,
    study: Study = None,
) -> None:
    clients.become("worker" if queue == "jobs" else "collector", jobs)
