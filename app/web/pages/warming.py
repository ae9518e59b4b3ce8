"""Load the active models while the first page is read, so that no later one waits for them."""

import threading
from contextlib import suppress
from functools import cache

from flask import current_app

from app.web.pages.site import site
from app.web.rest import bots, ranking
from app.web.state import state
from graph.core.errors import Problem
from ml.core.registry import Registry

_FIRST_CALLS = {
    "bots": lambda user_id: bots.bot_score(user_id, bots.Which()),
    "engagement": lambda user_id: ranking.recommendations(user_id, ranking.Lookup(explain=True)),
}


@site.before_request
def warm() -> None:
    for task, model_id in Registry(state().store).active_models().items():
        _start(task, model_id)


@cache
def _start(task: str, model_id: str) -> None:
    """Once a process for each model."""
    context = current_app.app_context()

    def call() -> None:
        # The page that needs the model will say what is wrong with it.
        with context, suppress(Problem):
            for user_id in state().snapshot.get().user_ids.head(1):
                _FIRST_CALLS[task](user_id)

    threading.Thread(target=call, daemon=True).start()
