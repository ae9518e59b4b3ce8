"""Show the study's servers, counts and active models. Starts nothing."""

import os
from contextlib import suppress
from typing import Any

from app.cli.common import AsJson, Study, print_json, print_table
from graph.core.errors import Unavailable
lazy from app.stack import environment, processes
lazy from app.stack.home import Home
lazy from graph.core import health
lazy from graph.core.db import Database
lazy from graph.core.lookups import social_counts
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry


def command(study: Study = None, as_json: AsJson = False) -> None:
    status = _status()
    if as_json:
        return print_json(status)
    rows = [(key, status[key]) for key in ("home", "api_url", "bolt_url") if status[key]]
    rows += [(name, f"pid {pid}") for name, pid in status["pids"].items() if pid]
    rows += [(name, f"{count:,}") for name, count in status["counts"].items() if count]
    rows += [(f"{task} model", model) for task, model in status["models"].items()]
    state = "running" if status["running"] else "stopped; `flockgraph up` starts it"
    if os.environ.get("FLOCKGRAPH_WEB_URL"):
        state = "runs elsewhere"
    print_table((status["study"], state), rows)


def _status() -> dict[str, Any]:
    home = Home.find()
    environment.export(home)
    pids = processes.pids(home)
    may_answer = pids["neo4j"] or not environment.is_local(home, "neo4j")
    return {
        "study": home.name,
        "home": str(home.path),
        "running": processes.is_running(home),
        "api_url": environment.api_url(home) if home.exists else None,
        "bolt_url": os.environ.get("FLOCKGRAPH_NEO4J_URI") or None,
        "pids": pids,
        "counts": _counts() if may_answer else {},
        "models": Registry(Store()).active_models(),
    }


def _counts() -> dict[str, int]:
    db = Database()
    with suppress(Unavailable, health.Unusable), health.diagnosed(db):
        return social_counts(db)
    return {}
