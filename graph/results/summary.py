"""The latest summary, in the store. Reading it needs none of the libraries that make it."""

import json
from typing import Any

lazy from graph.state.store import Store

TASK = "analyze-summary"
_FILE = "summary.json"


def save(store: Store, version: list[Any], summary: Any) -> None:
    """Store a summary with the `version` of the graph that it describes."""
    store.write(_FILE, json.dumps({"version": version, "summary": summary}).encode())


def load(store: Store) -> tuple[list[Any], Any]:
    """The version of the graph that the last summary describes, and that summary; or [], None."""
    stored = json.loads(store.read(_FILE) or "{}")
    return stored.get("version", []), stored.get("summary")
