import typer

from app.cli import fitting
from app.cli.common import AsJson, Study, print_json
from app.cli.reports import print_card
from app.cli.waiting import run_on_worker
lazy from app.stack import servers
lazy from workers.learning.requests import TRAININGS

command = typer.Typer(help="Train a model in a worker.", no_args_is_help=True)


@command.command()
def engagement(
    context: typer.Context,
    model: fitting.Kind = None,
    activate: fitting.Activate = True,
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
    _train("engagement", context, as_json)


@command.command()
def bots(
    context: typer.Context,
    model: fitting.Kind = None,
    activate: fitting.Activate = True,
    since: fitting.Since = None,
    until: fitting.Until = None,
    seed: fitting.Seed = 0,
    scope: fitting.Scope = None,
    settings: fitting.Settings = None,
    budget: fitting.Budget = "10m",
    device: fitting.Device = "auto",
    late_profiles: fitting.LateProfiles = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Train, evaluate, store and activate a bot model on the labelled accounts."""
    _train("bots", context, as_json)


def _train(task: str, context: typer.Context, as_json: bool) -> None:
    request = fitting.request(TRAININGS[task], context, task=f"train-{task}")
    db = servers.connect("redis", "worker")
    card = run_on_worker(db, request.task, request.parameters())
    (print_json if as_json else print_card)(card)
