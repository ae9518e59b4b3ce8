from typing import Annotated

import typer

from app.cli import fitting
from app.cli.common import AsJson, Study, print_json
from app.cli.reports import print_card

command = typer.Typer(help="Train a model in a worker.", no_args_is_help=True)


@command.command()
def engagement(
    context: typer.Context,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Without it, the best on validation data wins."),
    ] = None,
    activate: Annotated[bool, typer.Option(help="Make it the model that predictions use.")] = True,
    since: fitting.Since = None,
    until: fitting.Until = None,
    seed: fitting.Seed = 0,
    scope: fitting.Scope = None,
    settings: fitting.Settings = None,
    budget: fitting.Budget = "10m",
    device: fitting.Device = "auto",
    glove: fitting.Glove = None,
    late_profiles: fitting.LateProfiles = False,
    live: fitting.Live = None,
    outcome_window: fitting.OutcomeWindow = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Train, evaluate, store and activate a model of likes, retweets, replies and quotes."""
    from app.stack import servers
    from workers.requests import TrainRequest

    fields = fitting.request_fields(context)
    request = TrainRequest(task="train-engagement", model=model, activate=activate, **fields)
    db = servers.connect("redis", "worker")
    card = fitting.run_on_worker(db, request.task, request.parameters())
    (print_json if as_json else print_card)(card)
