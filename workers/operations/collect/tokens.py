"""Add, list and remove tokens for X.

They are the study's secrets and not its data, so they have no REST call.
"""

import json
import re
import time
from typing import Any, Literal

from pydantic import Field

from graph.core.errors import NotFound, Problem
from workers.operations.core import Context, Request, Role, operation
lazy from workers.collect.x.settings import XSettings
lazy from workers.collect.x.vault import Credential, Vault

_FIELDS = ("access_token", "refresh_token", "client_id", "client_secret")


class TokenKind(Request):
    kind: Literal["app", "user"] | None = Field(
        None, description="By default, a bare token is an app's and JSON is a user's."
    )


class OneToken(Request):
    id: str = Field(description="As `list` shows it.")


@operation(None, Role.admin, command="add")
def add_x_token(context: Context, request: TokenKind, *, secret: str) -> dict[str, Any]:
    """Store a token of your own, typed or piped in: bare, or as the JSON that OAuth 2 gave."""
    fields = _parsed(secret) | request.model_dump(exclude_none=True)
    vault, api_url = _vault(context), XSettings().api_url
    id = vault.name(f"{api_url} {fields['access_token']}")
    vault.put(credential := Credential(**fields, id=id, api_url=api_url))
    return credential.shown()


@operation(None, Role.admin, command="list")
def list_x_tokens(context: Context) -> list[dict[str, Any]]:
    """List your own and the donated tokens, without their secrets."""
    return [token.shown() for token in _vault(context).all()]


@operation(None, Role.admin, command="remove", options={"id": "ID"})
def remove_x_token(context: Context, request: OneToken) -> dict[str, str]:
    """Delete a token from this study. X is not told."""
    if request.id not in (vault := _vault(context)).ids():
        raise NotFound("There is no token with that id; `flockgraph collect tokens list` has them.")
    vault.remove(request.id)
    return {"removed": request.id}


def _vault(context: Context) -> Vault:
    context.configure()
    return Vault()


def _parsed(text: str) -> dict[str, Any]:
    """A `Credential`'s fields from a bare token or OAuth's JSON. No error quotes the text."""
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
