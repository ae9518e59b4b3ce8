"""Turn the accounts that a user names into DIDs, which is all that the stream knows them by."""

import re
from collections.abc import Iterable

import httpx2

from graph.core.errors import NotFound, Problem, Unavailable
from workers.collect import is_loopback
from workers.collect.bluesky.request import PUBLIC_API

_DID = re.compile(r"did:[a-z]+:[A-Za-z0-9._:%-]+")
_HANDLE = re.compile(r"([a-z0-9-]+\.)+[a-z][a-z0-9-]*")
_PROFILE = re.compile(r"(?:https?://)?bsky\.app/profile/([^/?#]+)/?|@?(.*)", re.DOTALL)
_HANDLES_PER_CALL = 25


def dids(names: Iterable[str], api_url: str | None) -> list[str]:
    """The distinct DIDs of `names`: DIDs, addresses of profiles, or handles to look up."""
    ids, handles = [], []
    for text in names:
        name = _PROFILE.sub(r"\1\2", text.strip())
        if _DID.fullmatch(name):
            ids.append(name)
        elif _HANDLE.fullmatch(name.lower()):
            handles.append(name.lower())
        else:
            raise Problem(
                f"{text[:60]!r} is not a Bluesky account; write it like did:plc:abc123 "
                "or name.bsky.social."
            )
    for first in range(0, len(handles), _HANDLES_PER_CALL):
        ids += _resolve(handles[first : first + _HANDLES_PER_CALL], api_url)
    return list(dict.fromkeys(ids))


def _resolve(handles: list[str], api_url: str | None) -> list[str]:
    if not api_url:
        raise Problem(
            f"The handle {handles[0]} has to be looked up; give its DID, add --api-url "
            f"{PUBLIC_API}, or set FLOCKGRAPH_BLUESKY_API_URL."
        )
    try:
        reply = httpx2.get(
            f"{api_url.rstrip('/')}/xrpc/app.bsky.actor.getProfiles",
            params={"actors": handles},
            timeout=30,
            trust_env=not is_loopback(api_url),
        )
        profiles = reply.raise_for_status().json()["profiles"]
        known = {profile["handle"].lower(): profile["did"] for profile in profiles}
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError, TypeError) as error:
        raise Unavailable(
            f"{api_url} did not answer with profiles; check --api-url, or give DIDs instead."
        ) from error
    if unknown := [handle for handle in handles if handle not in known]:
        raise NotFound(f"Bluesky has no active account {unknown[0]}; correct it or leave it out.")
    return [known[handle] for handle in handles]
