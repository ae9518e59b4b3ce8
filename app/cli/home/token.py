"""Print a new API token, which cannot be shown again; or list, revoke or resume tokens."""

from typing import Annotated, Literal

import typer

from app.cli.common import AsJson, Study, print_json, print_records, print_result
from graph.core.errors import Problem
lazy from app import tokens
lazy from app.stack import servers
lazy from graph.state.store import Store


def command(
    role: Annotated[
        Literal["reader", "writer", "admin"] | None,
        typer.Option(help="Readers (the default) query and predict; writers write; admins train."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Whom or what the token is for.")
    ] = None,
    rate: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Its own limit of requests a minute.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the tokens instead.")] = False,
    revoke: Annotated[
        str | None, typer.Option(metavar="ID", help="End a token, and its sessions, for good.")
    ] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="ID", help="Lift a token's suspension.")
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    if sum([bool(role or name or rate), listing, revoke is not None, resume is not None]) > 1:
        raise Problem("Make a token, --list, --revoke or --resume, but only one at a time.")
    servers.configure()
    # Whoever finds a leaked token has it at hand, but not its id.
    store, named = Store(), revoke or resume or ""
    token_id = tokens.id_of(named) if named.startswith("fg_") else named.strip().lower()
    if listing and as_json:
        print_json(tokens.listed(store))
    elif listing:
        print_records(("id", *tokens.SHOWN), tokens.listed(store))
    elif revoke is not None:
        tokens.revoke(store, token_id)
        print_result({"id": token_id, "state": "revoked"}, f"Token {token_id} is revoked.", as_json)
    elif resume is not None:
        tokens.suspend(store, token_id, suspended=False)
        print_result({"id": token_id, "state": "active"}, f"Token {token_id} is active.", as_json)
    else:
        token = tokens.issue(store, chosen := tokens.Role(role or "reader"), name, rate)
        print_result({"token": token, "role": chosen, "id": tokens.id_of(token)}, token, as_json)
