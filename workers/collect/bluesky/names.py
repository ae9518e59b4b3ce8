"""Turn the accounts, lists and posts that a user names into DIDs and at:// addresses."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Literal

from graph.core.errors import NotFound, Problem, Unavailable
from workers.collect.bluesky.api import IDS_PER_CALL, Api, NoAnswer

DID = re.compile(r"did:[a-z]+:[A-Za-z0-9._:%-]+")
_HANDLE = re.compile(r"([a-z0-9-]+\.)+[a-z][a-z0-9-]*")
_PROFILE = re.compile(r"(?:https?://)?bsky\.app/profile/([^/?#]+)/?|@?(.*)", re.DOTALL)
# Each kind of record's collection, and its word in an address on bsky.app.
_KINDS = {"post": ("app.bsky.feed.post", "post"), "list": ("app.bsky.graph.list", "lists")}


def accounts(names: Iterable[str], lists: Iterable[str], api: Api) -> list[str]:
    """The distinct DIDs of `names` and of the members of `lists`."""
    found = _dids(names, api)
    for address in records(lists, "list", api):
        with _asking(f"the list {address}"):
            pages = api.pages("app.bsky.graph.getList", list=address)
            members = [item["subject"]["did"] for page in pages for item in page["items"]]
        if not members:  # No accounts would mean the whole network.
            raise NotFound(f"The list {address} has no members; name another.")
        found += members
    return list(dict.fromkeys(found))


def records(addresses: Iterable[str], kind: Literal["post", "list"], api: Api) -> list[str]:
    """The distinct at:// addresses of posts or lists, given those or their pages on bsky.app."""
    collection, word = _KINDS[kind]
    start = r"(?:at://|(?:https?://)?bsky\.app/profile/)"
    pattern = re.compile(rf"{start}([^/]+)/(?:{collection}|{word})/([\w.:~-]+)/?(?:\?.*)?")
    owners, keys = [], []
    for text in addresses:
        if not (match := pattern.fullmatch(text.strip())):
            raise Problem(
                f"{text[:80]!r} is not a {kind}; write it like "
                f"https://bsky.app/profile/name.bsky.social/{word}/3kabc."
            )
        owners.append(match[1])
        keys.append(match[2])
    pairs = zip(_dids(owners, api), keys, strict=True)
    return list(dict.fromkeys(f"at://{did}/{collection}/{key}" for did, key in pairs))


def _dids(texts: Iterable[str], api: Api) -> list[str]:
    """The DID of each DID, handle or address of a profile."""
    names = [*map(_name, texts)]
    known = {name: name for name in names if DID.fullmatch(name)}
    for handles in batched(sorted(set(names) - set(known)), IDS_PER_CALL, strict=False):
        with _asking(f"the handle {handles[0]}"):
            profiles = api.call("app.bsky.actor.getProfiles", actors=handles)["profiles"]
            known |= {profile["handle"].lower(): profile["did"] for profile in profiles}
    if unknown := [name for name in names if name not in known]:
        raise NotFound(f"Bluesky has no active account {unknown[0]}; correct it or leave it out.")
    return [known[name] for name in names]


def _name(text: str) -> str:
    name = _PROFILE.sub(r"\1\2", text.strip())
    if DID.fullmatch(name):
        return name
    if _HANDLE.fullmatch(name.lower()):
        return name.lower()
    raise Problem(
        f"{text[:60]!r} is not a Bluesky account; write it like did:plc:abc123 or name.bsky.social."
    )


@contextmanager
def _asking(what: str) -> Iterator[None]:
    try:
        yield
    except (NoAnswer, NotFound) as error:
        raise Unavailable(f"Could not look up {what}: {error}; check it and --api-url.") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise Unavailable(f"The answer about {what} is not Bluesky's; check --api-url.") from error
