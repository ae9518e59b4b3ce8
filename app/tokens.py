"""API tokens. The store keeps only their hashes, which suffices for 256 random bits."""

import hashlib
import json
import secrets
from enum import StrEnum

from graph.clock import iso, now
from ml.store import Store


class Role(StrEnum):
    """Each may do all that those before it may."""

    reader = "reader"
    writer = "writer"
    admin = "admin"

    def covers(self, needed: "Role") -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(needed)


def issue(store: Store, role: Role) -> str:
    token = f"fg_{secrets.token_urlsafe(32)}"
    record = {"format": 1, "role": role, "created_at": iso(now())}
    store.write(_name(token), json.dumps(record).encode())
    return token


def role_of(store: Store, token: str) -> Role | None:
    record = store.read(_name(token))
    return Role(json.loads(record)["role"]) if record else None


def _name(token: str) -> str:
    return f"tokens/{hashlib.sha256(token.encode()).hexdigest()}.json"
