"""Load the active models while the first page is read, so that no later one waits for them."""

import threading
from contextlib import suppress
from functools import cache

from flask import current_app, g

from app.web.calls import call
from app.web.pages.site import site
from app.web.state import state
from graph.core.errors import Problem
from ml.core.registry import Registry
from ml.tasks import bots, engagement
from workers.operations.core import Role
from workers.operations.recommend import recommendations
from workers.operations.score_bots import bot_score

# By task, what a user's page asks of its model.
_FIRST_CALLS = {
    bots.TASK.name: lambda user_id: call(bot_score, id=user_id),
    engagement.TASK.name: lambda user_id: call(recommendations, id=user_id, explain=True),
}


@site.before_request
def warm() -> None:
    for task, model_id in Registry(state().store).active_models().items():
        if task in _FIRST_CALLS:
            _start(task, model_id)


@cache
def _start(task: str, model_id: str) -> None:
    """Score one user in a thread, which loads the model. The cache makes that once a process."""
    context = current_app.app_context()

    def score_one_user() -> None:
        # The page that needs the model will say what is wrong with it.
        with context, suppress(Problem):
            g.role = Role.reader
            for user_id in state().snapshot.get().user_ids.head(1):
                _FIRST_CALLS[task](user_id)

    threading.Thread(target=score_one_user, daemon=True).start()
