"""OAuth 2 with X, through Authlib."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.integrations.httpx_client import OAuth2Client, OAuthError

from graph.core.errors import Problem, Unavailable
from workers.collect import is_loopback
from workers.collect.x.vault import Credential

TOKEN_PATH = "/2/oauth2/token"
SCOPES = "tweet.read users.read offline.access"


class Refused(Problem):
    """X no longer honours a code or a refresh token."""


@contextmanager
def session(api_url: str, client_id: str, secret: str, **options: Any) -> Iterator[OAuth2Client]:
    """An OAuth client whose failures leave out X's own words, since those may repeat a token."""
    try:
        with OAuth2Client(
            client_id,
            secret or None,
            code_challenge_method="S256",
            timeout=20,
            trust_env=not is_loopback(api_url),
            **options,
        ) as client:
            yield client
    except OAuthError:
        raise Refused("X did not accept the sign-in; start again.") from None
    except httpx2.HTTPError, ValueError:
        raise Unavailable("X is not answering; try again later.") from None


def secrets_of(token: dict[str, Any]) -> dict[str, Any]:
    """The secret fields of a `Credential`, from the answer of the token endpoint."""
    if not token.get("access_token"):  # As in a 429, which names no OAuth error.
        raise Unavailable("X gave no token; try again later.")
    return {
        "access_token": token["access_token"],
        "refresh_token": token.get("refresh_token", ""),
        "expires_at": token.get("expires_at"),
    }


def refresh(old: Credential) -> dict[str, Any]:
    with session(old.api_url, old.client_id, old.client_secret) as client:
        return secrets_of(client.refresh_token(old.api_url + TOKEN_PATH, old.refresh_token))


def revoke(old: Credential) -> None:
    with session(old.api_url, old.client_id, old.client_secret) as client:
        for token in filter(None, (old.refresh_token, old.access_token)):
            client.revoke_token(f"{old.api_url}/2/oauth2/revoke", token).raise_for_status()
