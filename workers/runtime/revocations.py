"""The store's record of ended API tokens and X tokens, which keeps a restore from reviving them.

`name` is the token's file in the store. It holds a hash, and so says nothing of the token.
"""

from graph.core.clock import iso, now
from graph.state.store import Store

FOLDER = "revoked/"


def revoke(store: Store, name: str) -> None:
    store.write(FOLDER + name, iso(now()).encode())
    store.remove(name)


def lift(store: Store, name: str) -> None:
    """For an X token that is added again."""
    store.remove(FOLDER + name)


def revoked(store: Store) -> set[str]:
    return {name.removeprefix(FOLDER) for name in store.names(FOLDER)}
