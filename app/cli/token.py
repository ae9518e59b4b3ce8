from typing import Annotated, Literal

import typer

from app.cli.common import AsJson, Study, print_json


def command(
    role: Annotated[
        Literal["reader", "writer", "admin"],
        typer.Option(help="Readers query and predict; writers also write; admins also train."),
    ] = "reader",
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Print a new API token. Only its hash is kept, so it cannot be shown again."""
    from app import tokens
    from app.stack import servers
    from ml.store import Store

    servers.configure()
    token = tokens.issue(Store(), tokens.Role(role))
    if as_json:
        print_json({"token": token, "role": role})
    else:
        print(token)
