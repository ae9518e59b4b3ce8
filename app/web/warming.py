"""Import what requests use, and load each model as it becomes active, so that none waits."""

import threading
import time
from contextlib import suppress

from filelock import FileLock

from app.web.state import State
from graph.core.errors import Problem
from ml import tasks
from ml.core.registry import Registry
from workers.learning.warming import WarmUpSettings, warm_up
from workers.operations.core.declaration import operations

# Seconds between two looks at the store.
PAUSE = 3


def start(state: State) -> None:
    for operation in operations().values():
        _ = operation.result  # The modules that define a result do most of the work.
    # At the usual priority, since the threads that Polars and OpenMP start would inherit another.
    if WarmUpSettings().warm_up:
        threading.Thread(target=_watch, args=[state], daemon=True).start()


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
