"""The latest summary, in the store. Reading it needs none of the libraries that make it."""

import json
from typing import Any

from graph.state.store import Store

TASK = "analyze-summary"
_FILE = "summary.json"


def keep(store: Store, version: list[Any], summary: dict[str, Any]) -> None:
    store.write(_FILE, json.dumps({"version": version, "summary": summary}).encode())


def kept(store: Store) -> dict[str, Any]:
    """The last `summary` and the `version` of the graph that it describes, or Nones."""
    data = store.read(_FILE)
    return json.loads(data) if data else {"version": None, "summary": None}
