"""What `train` and `evaluate` share: their options, and the request that those make."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli.common import assignments
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.state.store import Store
lazy from workers.learning.requests import FitRequest


def _text(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Kind = Annotated[str | None, _text("NAME", "Without it, the best on validation data wins.")]
Activate = Annotated[bool, typer.Option(help="Make it the model that is used by default.")]
Since = Annotated[str | None, _text("TIME", "Learn only from outcomes from then on.")]
Until = Annotated[str | None, _text("TIME", "Learn only from before this; test on the rest.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1)]
Scope = Annotated[str | None, _text("CYPHER", "A query that returns the users to learn from.")]
Settings = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A model's setting.")
]
LateProfiles = Annotated[
    bool, typer.Option("--late-profiles", help="Take profiles observed too late as static.")
]
Live = Annotated[str | None, _text("SPAN", "How long a tweet stays a candidate, such as 1d.")]
OutcomeWindow = Annotated[str | None, _text("SPAN", "How long an impression's outcome stays open.")]
Budget = Annotated[str, _text("SPAN", "The time for trying models, where none is named.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where PyTorch trains.")]
Glove = Annotated[Path | None, _text("FILE", "Word vectors for edge-sage, in GloVe's text format.")]


def request[Asked: FitRequest](kind: type[Asked], context: typer.Context, **fixed: Any) -> Asked:
    """A request from the command's options of the same names. A GloVe file goes into the store."""
    given = context.params | fixed
    for name in ("glove", "live", "outcome_window"):
        if given.get(name) and "live" not in kind.model_fields:
            raise Problem(
                f"--{name.replace('_', '-')} is only for engagement models; leave it out."
            )
    settings = assignments(given["settings"], "--set")
    if given.get("glove"):
        servers.configure()
        settings["glove"] = Store().keep(Path(given["glove"]).read_bytes())
    fields = {name: given[name] for name in kind.model_fields if given[name] is not None}
    return kind.model_validate(fields | {"settings": settings})
