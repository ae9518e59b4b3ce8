"""API tokens, one-time links and sessions. The store keeps only hashes of their 256 random bits."""

import hashlib
import json
import secrets
from contextlib import suppress
from enum import StrEnum
from typing import Any

from graph.clock import iso, now, parse_span
from ml.store import Store

LINK_LIFE = parse_span("1h")
SESSION_LIFE = parse_span("7d")


class Role(StrEnum):
    """Each may do all that those before it may."""

    reader = "reader"
    writer = "writer"
    admin = "admin"

    def covers(self, needed: "Role") -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(needed)


def issue(store: Store, role: Role) -> str:
    return _issue(store, "tokens", role)


def role_of(store: Store, token: str) -> Role | None:
    return _role(store, _name("tokens", token))


def login_link(store: Store, api_url: str) -> str:
    """For the study's owner, who could make an admin's token anyway."""
    return f"{api_url}/login?code={_passing(store, 'links', Role.admin, LINK_LIFE)}"


def session_for_link(store: Store, code: str) -> str | None:
    name = _name("links", code)
    role = _role(store, name)
    # Of two requests with one link, only one can remove it.
    return (
        _passing(store, "sessions", role, SESSION_LIFE) if role and _remove(store, name) else None
    )


def session_for_token(store: Store, token: str) -> str | None:
    """The session has the token's role, and ends if the token is removed."""
    role = role_of(store, token)
    return role and _passing(store, "sessions", role, SESSION_LIFE, token=_name("tokens", token))


def role_of_session(store: Store, session: str) -> Role | None:
    return _role(store, _name("sessions", session))


def end_session(store: Store, session: str) -> None:
    _remove(store, _name("sessions", session))


def _issue(store: Store, kind: str, role: Role, **more: Any) -> str:
    secret = f"fg_{secrets.token_urlsafe(32)}"
    record = {"format": 1, "role": role, "created_at": iso(now()), **more}
    store.write(_name(kind, secret), json.dumps(record).encode())
    return secret


def _passing(store: Store, kind: str, role: Role, life: int, **more: Any) -> str:
    """Issue a secret that expires, and clear away those of its kind that have."""
    for path in store.fs.find(f"{store.root}/{kind}"):
        name = f"{kind}/{path.rpartition('/')[2]}"
        if name.endswith(".json") and not _role(store, name):
            _remove(store, name)
    return _issue(store, kind, role, expires=now() + life, **more)


def _role(store: Store, name: str) -> Role | None:
    record = json.loads(store.read(name) or "null")
    if not record or record.get("expires", float("inf")) <= now():
        return None
    return _role(store, record["token"]) if "token" in record else Role(record["role"])


def _remove(store: Store, name: str) -> bool:
    with suppress(FileNotFoundError):
        store.fs.rm_file(f"{store.root}/{name}")
        return True
    return False


def _name(kind: str, secret: str) -> str:
    return f"{kind}/{hashlib.sha256(secret.encode()).hexdigest()}.json"
