import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import AsJson, Study, assignments, note, print_json, progress
from app.cli.reports import print_card
from graph.errors import Problem, Unavailable

if TYPE_CHECKING:
    from graph.db import Database

command = typer.Typer(help="Train a model in a worker.", no_args_is_help=True)


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@command.command()
def engagement(
    model: Annotated[
        str | None, _text("NAME", "A kind of model. Without it, the best on validation data wins.")
    ] = None,
    since: Annotated[str | None, _text("TIME", "Learn only from outcomes from then on.")] = None,
    until: Annotated[
        str | None, _text("TIME", "Learn only from what precedes this, and test on the rest.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    scope: Annotated[
        str | None, _text("CYPHER", "A query that returns the readers to learn from.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A model's setting.")
    ] = None,
    activate: Annotated[bool, typer.Option(help="Make it the model that predictions use.")] = True,
    late_profiles: Annotated[
        bool, typer.Option("--late-profiles", help="Take profiles observed too late as static.")
    ] = False,
    live: Annotated[
        str | None, _text("SPAN", "How long a tweet stays a candidate, such as 1d.")
    ] = None,
    outcome_window: Annotated[
        str | None, _text("SPAN", "How long an impression's outcome stays open.")
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Train, evaluate, store and activate a model of likes, retweets, replies and quotes."""
    from app.stack import servers
    from workers.requests import TrainRequest

    request = TrainRequest(
        task="train-engagement",
        model=model,
        since=since,
        until=until,
        seed=seed,
        scope=scope,
        settings={**assignments(settings, "--set")},
        activate=activate,
        late_profiles=late_profiles,
        live=live,
        outcome_window=outcome_window,
    )
    card = run_on_worker(servers.connect("redis", "worker"), request.task, request.parameters())
    (print_json if as_json else print_card)(card)


def run_on_worker(db: "Database", task: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Queue a job, show its progress and return its result."""
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

    from graph import jobs
    from graph.db import WRITE_PATIENCE
    from workers.app import submit

    # The job outlives a restart of Neo4j, so the wait for it should too.
    patiently = Retrying(
        retry=retry_if_exception_type(Unavailable),
        stop=stop_after_delay(WRITE_PATIENCE),
        wait=wait_fixed(1),
        reraise=True,
    )
    job_id = submit(db, task, parameters)
    try:
        with progress(f"Job {job_id} is waiting for a worker") as report:
            while (job := patiently(jobs.get, db, job_id))["state"] not in jobs.FINISHED:
                report(job["progress"] or "")
                time.sleep(0.3)
    except KeyboardInterrupt:
        note(f"The job goes on in the worker; `flockgraph jobs {job_id}` shows how it ends.")
        raise
    if job["error"]:
        raise Problem(job["error"])
    result: dict[str, Any] = job["result"]
    return result
