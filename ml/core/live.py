"""How served models have done on outcomes that came after their training."""

import json
from typing import Any

from graph.state.store import Store
from ml.core.registry import Card

KEPT = 2000


def history(store: Store, card: Card) -> list[dict[str, Any]]:
    """Each measurement's `at`, `outcomes` and `metrics`, oldest first."""
    try:
        entries: list[dict[str, Any]] = json.loads(store.read(_name(card)) or "[]")
    except ValueError:  # A damaged series starts anew.
        return []
    return entries


def with_history(store: Store, card: Card) -> Card:
    return card | {"live": history(store, card)}


def record(store: Store, card: Card, entry: dict[str, Any]) -> None:
    store.write(_name(card), json.dumps([*history(store, card), entry][-KEPT:]).encode())


def _name(card: Card) -> str:
    return f"models/{card['id']}/live.json"
