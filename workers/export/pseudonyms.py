"""The study's key for pseudonyms. It is in the store, since every analyst can read the graph."""

import secrets

from graph.core.errors import NotReady
from graph.state.store import Store

NAME = "keys/pseudonyms"
BYTES = 32


def study_key() -> bytes:
    """The key that ids are hashed with, made on first use. Of two made at once, the first stays."""
    store = Store()
    if store.read(NAME) is None:
        store.create(NAME, secrets.token_bytes(BYTES))
    key = store.read(NAME) or b""
    if len(key) != BYTES:
        raise NotReady(
            f"The store's {NAME} is damaged; restore it, or delete it to start new pseudonyms."
        )
    return key
