"""X's tokens. One is never an argument, where other users and the shell's history would see it."""

import getpass
import json
import re
import sys
import time
from typing import Annotated, Any, Literal

import typer

from app.cli.common import AsJson, Study, print_json, print_table
from graph.core.errors import NotFound, Problem
lazy from app.stack import servers
lazy from workers.collect.x.settings import XSettings
lazy from workers.collect.x.vault import Credential, Vault

command = typer.Typer(help="Add, list and remove tokens for X.", no_args_is_help=True)

_FIELDS = ("access_token", "refresh_token", "client_id", "client_secret")
_MAX_BYTES = 16_384


@command.command()
def add(
    kind: Annotated[
        Literal["app", "user"] | None,
        typer.Option(help="By default, a bare token is an app's and JSON is a user's."),
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Store a token of your own, typed or piped in: bare, or as the JSON that OAuth 2 gave."""
    if sys.stdin.isatty():
        text = getpass.getpass("Token (not shown): ")
    else:
        text = sys.stdin.buffer.read(_MAX_BYTES).decode("utf-8-sig", errors="replace")
    fields, vault, api_url = _parsed(text.strip()), _vault(), XSettings().api_url
    id = vault.name(f"{api_url} {fields['access_token']}")
    credential = Credential(**fields | ({"kind": kind} if kind else {}), id=id, api_url=api_url)
    vault.put(credential)
    if as_json:
        print_json(credential.shown())
    else:
        print(f"Stored the {credential.kind} token {id}, for {api_url}.")


@command.command("list")
def list_tokens(study: Study = None, as_json: AsJson = False) -> None:
    """List your own and the donated tokens, without their secrets."""
    tokens = _vault().all()
    if as_json:
        return print_json([token.shown() for token in tokens])
    print_table(
        ("id", "kind", "for", "added", "state"),
        (
            (
                *(t.id, "donated" if t.donated else t.kind, t.api_url, t.added_at[:10]),
                f"retired: {t.retired}" if t.retired else "in use",
            )
            for t in tokens
        ),
    )


@command.command()
def remove(
    id: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")],
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Delete a token from this study. X is not told."""
    vault = _vault()
    if id not in vault.ids():
        raise NotFound("There is no token with that id; `flockgraph collect tokens list` has them.")
    vault.remove(id)
    if as_json:
        print_json({"removed": id})
    else:
        print(f"Removed the token {id}.")


def _vault() -> Vault:
    servers.configure()
    return Vault()


def _parsed(text: str) -> dict[str, Any]:
    """No message repeats what was given."""
    fields: dict[str, Any] = {"kind": "app"}
    if text.startswith("{"):
        try:
            given = json.loads(text)
            fields = {"kind": "user"} | {key: given[key] for key in _FIELDS if given.get(key)}
            if "expires_in" in given:
                fields["expires_at"] = time.time() + float(given["expires_in"])
        except ValueError, TypeError, RecursionError:
            raise Problem("That is not the JSON of a token; pipe in what X answered.") from None
    else:
        fields["access_token"] = re.sub(r"(?i)^bearer\s+", "", text.strip("\"'"))
    values = [fields.get("access_token"), *(fields[key] for key in _FIELDS if key in fields)]
    if not all(isinstance(v, str) and re.fullmatch(r"[!-~]{1,4000}", v) for v in values):
        raise Problem("That is not a token; pipe in one token, or JSON with an access_token.")
    if "refresh_token" in fields and "client_id" not in fields:
        raise Problem("A refresh_token needs its app; add client_id and any client_secret.")
    return fields
