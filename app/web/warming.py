"""Do ahead of any request what the first would wait for: imports, plans and the active models."""

import threading
import time
from contextlib import suppress

from filelock import FileLock
from flask import Flask, g

from app.web.pages import browse, coordination, review
from app.web.state import State
from graph.core.errors import Problem, Unavailable
from ml import tasks
from ml.core.registry import Registry
from workers.learning.warming import WarmUpSettings, warm_up
from workers.operations.core import Role
from workers.operations.core.declaration import operations

# Seconds between two looks at the store.
PAUSE = 3
# Those of an account's page that read Neo4j.
PANELS = (browse.activity, browse.neighbourhood, review.item_labels, coordination.signs)


def start(app: Flask) -> None:
    for operation in operations().values():
        _ = operation.result  # The modules that define a result do most of the work.
    # At the usual priority, since the threads that Polars and OpenMP start would inherit another.
    if WarmUpSettings().warm_up:
        threading.Thread(target=_plan_account_page, args=[app], daemon=True).start()
        threading.Thread(target=_watch, args=[app.extensions["flockgraph"]], daemon=True).start()


def _plan_account_page(app: Flask) -> None:
    """Fill in one account's panels, since a Neo4j that has just started takes seconds to plan."""
    query = "MATCH (u:User) WHERE u.id IS NOT NULL RETURN u.id LIMIT 1"
    while True:
        try:
            for (id,) in app.extensions["flockgraph"].db.values(query):
                with app.test_request_context(query_string={"id": id, "user_id": id}):
                    g.role = Role.reader
                    browse.user(id)
                    for panel in PANELS:
                        panel()
            return
        except Unavailable:
            time.sleep(PAUSE)
        except Problem:
            return  # The page will say what is wrong.


def _watch(state: State) -> None:
    registry, loaded = Registry(state.store), set[str]()
    while True:
        for task in tasks.every():
            # Without an active model, or without its servers, the next round tries again.
            with suppress(Problem, OSError):
                if (model_id := registry.model_id(task.name)) not in loaded:
                    snapshot = state.snapshot.get()
                    # One process compiles, and the others then read its code.
                    with FileLock(state.db.settings.snapshot_dir / "warming.lock"):
                        warm_up(state.store, snapshot, task, model_id)
                    loaded.add(model_id)
        time.sleep(PAUSE)
