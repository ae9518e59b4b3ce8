"""API tokens, one-time links and sessions. The store keeps only hashes of their 256 random bits."""

import hashlib
import json
import secrets
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from graph.core.clock import iso, now, parse_span
from graph.core.errors import NotFound
from graph.state.store import Store
from workers.operations.core.roles import Role
from workers.runtime import revocations

FORMAT = 1
LINK_LIFE = parse_span("1h")
SESSION_LIFE = parse_span("7d")
SHOWN = ("name", "role", "rate", "created_at", "suspended_at")


class Holder(NamedTuple):
    """Whoever sent a secret. `id` is their token's, or their session's if it came from a link."""

    id: str
    role: Role
    rate: int | None = None
    suspended_at: str | None = None
    # The token's name, else its id. The owner's link has none.
    name: str | None = None


def issue(store: Store, role: Role, name: str | None = None, rate: int | None = None) -> str:
    return _issue(store, "tokens", role, name=name, rate=rate)


def id_of(token: str) -> str:
    """A token's id: the start of its hash, which gives nothing away."""
    return _id(_name("tokens", token))


def holder_of(store: Store, token: str) -> Holder | None:
    return _holder(store, _name("tokens", token))


def role_of(store: Store, token: str) -> Role | None:
    holder = holder_of(store, token)
    return holder.role if holder else None


def records(store: Store) -> dict[str, dict[str, Any]]:
    """Every readable token's record, by its file's name."""
    return {name: record for name in _names(store, "tokens") if (record := _record(store, name))}


def listed(store: Store) -> list[dict[str, Any]]:
    """Every token's `id` and SHOWN, oldest first."""
    rows = [{"id": _id(n), **{k: r.get(k) for k in SHOWN}} for n, r in records(store).items()]
    return sorted(rows, key=lambda row: datetime.fromisoformat(row["created_at"]))


def revoke(store: Store, token_id: str) -> None:
    revocations.revoke(store, _file_of(store, token_id))


def suspend(store: Store, token_id: str, suspended: bool = True) -> None:
    name = _file_of(store, token_id)
    if record := _record(store, name):
        record["suspended_at"] = iso(now()) if suspended else None
        store.write(name, json.dumps(record).encode())


def login_link(store: Store, api_url: str) -> str:
    """A link that logs the study's owner in as an admin. It works once, within an hour."""
    return f"{api_url}/login?code={_issue_expiring(store, 'links', Role.admin, LINK_LIFE)}"


def session_for_link(store: Store, code: str) -> str | None:
    name = _name("links", code)
    # Of two requests with one link, only one can remove it.
    if (holder := _holder(store, name)) and _remove(store, name):
        return _issue_expiring(store, "sessions", holder.role, SESSION_LIFE)
    return None


def session_for_token(store: Store, token: str) -> str | None:
    """A new session with the token's role, which ends with the token. None for an unknown one."""
    role = role_of(store, token)
    return role and _issue_expiring(
        store, "sessions", role, SESSION_LIFE, token=_name("tokens", token)
    )


def holder_of_session(store: Store, session: str) -> Holder | None:
    return _holder(store, _name("sessions", session))


def end_session(store: Store, session: str) -> None:
    _remove(store, _name("sessions", session))


def _issue(store: Store, kind: str, role: Role, **more: Any) -> str:
    secret = f"fg_{secrets.token_urlsafe(32)}"
    record = {"format": FORMAT, "role": role, "created_at": iso(now()), **more}
    store.write(_name(kind, secret), json.dumps(record).encode())
    return secret


def _issue_expiring(store: Store, kind: str, role: Role, life: int, **more: Any) -> str:
    """Issue a secret that lasts `life` milliseconds, and clear away expired ones."""
    for name in _names(store, kind):
        if not _holder(store, name):
            _remove(store, name)
    return _issue(store, kind, role, expires=now() + life, **more)


def _holder(store: Store, name: str) -> Holder | None:
    record = _record(store, name)
    if not record or record.get("expires", float("inf")) <= now():
        return None
    if "token" in record:
        return _holder(store, record["token"])
    limits = record.get("rate"), record.get("suspended_at")
    called = None if "expires" in record else record.get("name") or _id(name)
    return Holder(_id(name), record["role"], *limits, called)


def _record(store: Store, name: str) -> dict[str, Any] | None:
    """A secret's record. None if it is absent, damaged, or newer, with limits we might miss."""
    with suppress(ValueError, TypeError, KeyError):
        record: dict[str, Any] = json.loads(store.read(name) or "null")
        if record["format"] <= FORMAT:
            return record | {"role": Role(record["role"])}
    return None


def _names(store: Store, kind: str) -> list[str]:
    return [name for name in store.names(kind) if name.endswith(".json")]


def _file_of(store: Store, token_id: str) -> str:
    for name in _names(store, "tokens"):
        if _id(name) == token_id:
            return name
    raise NotFound("There is no such token; `flockgraph token --list` shows their ids.")


def _id(name: str) -> str:
    return name.partition("/")[2][:12]


def _remove(store: Store, name: str) -> bool:
    with suppress(FileNotFoundError):
        store.fs.rm_file(f"{store.root}/{name}")
        return True
    return False


def _name(kind: str, secret: str) -> str:
    return f"{kind}/{hashlib.sha256(secret.encode()).hexdigest()}.json"
