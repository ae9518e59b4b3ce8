"""X's tokens, encrypted in the store under a key that is kept elsewhere."""

import hmac
from base64 import urlsafe_b64encode
from typing import Any, Literal

from cryptography.fernet import Fernet, InvalidToken
from pydantic import BaseModel, Field, SecretStr

from graph.core.clock import iso, now
from graph.core.errors import NotReady
from graph.core.settings import Settings
from graph.state.store import Store
from workers.runtime import revocations

_FOLDER = "x-tokens"


class VaultSettings(Settings):
    secret_key: SecretStr = Field(min_length=32)  # A local home makes one of its own.


class Credential(BaseModel):
    """A token is only ever sent to `api_url`. A retired one keeps its reason and no secret."""

    id: str
    kind: Literal["app", "user"]
    api_url: str
    donated: bool = False
    added_at: str = Field(default_factory=lambda: iso(now()))
    retired: str | None = None
    access_token: str = Field("", repr=False)
    refresh_token: str = Field("", repr=False)
    # The app that a user's token was issued to, which alone can refresh it.
    client_id: str = ""
    client_secret: str = Field("", repr=False)
    expires_at: float | None = None
    refreshed_at: float = 0

    def shown(self) -> dict[str, Any]:
        """The fields that hold no secret."""
        return self.model_dump(include={"id", "kind", "api_url", "donated", "added_at", "retired"})


class Vault:
    def __init__(self) -> None:
        self.store, self._key = Store(), VaultSettings().secret_key.get_secret_value().encode()
        self._cipher = self.cipher("tokens")

    def cipher(self, purpose: str) -> Fernet:
        """A cipher whose key is derived from the study's key and `purpose`."""
        return Fernet(urlsafe_b64encode(hmac.digest(self._key, purpose.encode(), "sha256")))

    def name(self, secret: str) -> str:
        """A keyed hash of a token or an account, to serve as its id."""
        return hmac.digest(self._key, f"name {secret}".encode(), "sha256").hex()[:12]

    def put(self, credential: Credential) -> None:
        sealed = self._cipher.encrypt(credential.model_dump_json().encode())
        self.store.write(f"{_FOLDER}/{credential.id}", sealed)
        revocations.lift(self.store, f"{_FOLDER}/{credential.id}")

    def get(self, id: str) -> Credential | None:
        if not (sealed := self.store.read(f"{_FOLDER}/{id}")):
            return None
        try:
            return Credential.model_validate_json(self._cipher.decrypt(sealed))
        except InvalidToken:
            raise NotReady(
                f"The X token {id} was stored under another FLOCKGRAPH_SECRET_KEY; set that one, "
                f"or run `flockgraph collect tokens remove {id}`."
            ) from None

    def ids(self) -> list[str]:
        return sorted(name for name in self.store.children(_FOLDER) if name.isalnum())

    def all(self) -> list[Credential]:
        return [credential for id in self.ids() if (credential := self.get(id))]

    def remove(self, id: str) -> None:
        revocations.revoke(self.store, f"{_FOLDER}/{id}")
