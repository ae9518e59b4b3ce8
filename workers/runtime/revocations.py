"""The store's record of revoked API tokens and X tokens, which a restore must not revive.

`name` is the token's file in the store. It is made of a hash, and so does not give the token away.
"""

from graph.core.clock import iso, now
from graph.state.store import Store

FOLDER = "revoked/"


def revoke(store: Store, name: str) -> None:
    store.write(FOLDER + name, iso(now()).encode())
    store.remove(name)


def lift(store: Store, name: str) -> None:
    """Undo a revocation, for an X token that is added again."""
    store.remove(FOLDER + name)


def revoked(store: Store) -> set[str]:
    return {name.removeprefix(FOLDER) for name in store.names(FOLDER)}
