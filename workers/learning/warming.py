"""Make a model's first calls where nobody waits for them.

They import its libraries and compile its routines, which numba then keeps for the whole host.
"""

import logging

from graph.core.errors import Problem
from graph.core.settings import Settings
from ml.core.task import Task
from ml.node.task import NodeTask
from ml.tasks.popularity import Popularity
lazy from graph.snapshot.files import Snapshot
lazy from graph.state.store import Store
lazy from ml.core.registry import load
lazy from ml.forecast.course import course
lazy from ml.forecast.forecaster import Forecaster
lazy from ml.link.answers import Ranker
lazy from ml.node.answers import explained
lazy from ml.node.edges import ids

log = logging.getLogger(__name__)


class WarmUpSettings(Settings):
    warm_up: bool = True


def warm_up(store: Store, snapshot: Snapshot, task: Task, model_id: str) -> None:
    """Ask the model about one account or post, as their pages do. It never raises."""
    try:
        if isinstance(task, NodeTask):
            for id in ids(snapshot, task.entity).head(1):
                explained(store, snapshot, id, model_id)
            return
        for user_id, tweet_id in zip(
            snapshot.user_ids.head(1), snapshot.tweet_ids.head(1), strict=False
        ):
            if isinstance(task, Popularity):
                course(Forecaster(snapshot, load(store, model_id)[1]), tweet_id, None)
            else:
                ranker = Ranker(store, snapshot, model_id, limit=1, explain=True)
                ranker.recommendations(user_id)
                ranker.audience(tweet_id)
    except Problem:
        pass  # The call that needs the model will say what is wrong with it.
    except Exception:  # A plug-in may raise anything.
        log.exception("warm-up failed")
