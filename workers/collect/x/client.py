"""Calls to X, and what its refusals mean."""

import logging
from contextlib import suppress
from functools import cache
from typing import Any

import httpx2

from graph.core.errors import Problem
from workers.collect.x.settings import XSettings
from workers.collect.x.vault import Credential

# At INFO, it would log the hundred ids of every call.
logging.getLogger("httpx2").setLevel(logging.WARNING)
# Reading the certificates takes longer than a call.
_tls = cache(httpx2.create_ssl_context)


class Halt(Problem):
    """X will refuse every further call, until someone acts."""


def connect(settings: XSettings) -> httpx2.Client:
    # The stream sends a line at least every 20 seconds.
    return httpx2.Client(
        base_url=settings.api_url, timeout=30, trust_env=not settings.simulated, verify=_tls()
    )


def bearer(credential: Credential) -> dict[str, str]:
    return {"Authorization": f"Bearer {credential.access_token}"}


def kind_of(error: dict[str, Any]) -> str:
    """The last part of an error's `type`, a URL whose host has changed over the years."""
    return str(error.get("type")).rpartition("/")[2]


def kind_of_refusal(response: httpx2.Response) -> str:
    with suppress(ValueError, AttributeError):
        return kind_of(response.json())
    return ""


def require_credit(response: httpx2.Response) -> None:
    """Raise `Halt` if the response says that the account can pay for no more calls."""
    if response.status_code == 402:
        raise Halt("X says that the account has no credit left; buy some and run this again.")
    if kind_of_refusal(response) == "usage-capped":
        raise Halt("X says that the account's usage cap is reached; run this again after it.")
