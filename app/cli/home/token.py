"""Print a new API token, which cannot be shown again; or list, revoke or resume tokens."""

from typing import Annotated, Literal

import typer

from app.cli.common import AsJson, Study, print_json, print_table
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
    store, named = Store(), resume if revoke is None else revoke
    if listing:
        rows = tokens.listed(store)
        if as_json:
            print_json(rows)
        else:
            print_table(("id", *tokens.SHOWN), [list(row.values()) for row in rows])
        return
    if named is None:
        token = tokens.issue(store, tokens.Role(role or "reader"), name, rate)
        result, text = {"token": token, "role": role or "reader", "id": tokens.id_of(token)}, token
    else:
        # Whoever finds a leaked token has it at hand, but not its id.
        token_id = tokens.id_of(named) if named.startswith("fg_") else named.strip().lower()
        if revoke is None:
            tokens.suspend(store, token_id, suspended=False)
        else:
            tokens.revoke(store, token_id)
        state = "active" if revoke is None else "revoked"
        result, text = {"id": token_id, "state": state}, f"Token {token_id} is {state}."
    if as_json:
        print_json(result)
    else:
        print(text)
