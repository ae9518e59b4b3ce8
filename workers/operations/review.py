"""The accounts to label next, for the CLI and REST alike."""

from collections.abc import Callable
from typing import Any

from graph.core.db import Database
from graph.results import review
from graph.snapshot.files import Snapshot
lazy from ml.node.review import to_start_with

UNSURE = "The model gives it {:.0%}, which is among its least sure scores."
NO_MODEL = "No model has picked it: without one, the queue ranges from busy accounts to quiet ones."
# Labels may be newer than the snapshot.
SPARE = 100


def queue(db: Database, snapshot: Callable[[], Snapshot], limit: int) -> dict[str, Any]:
    if accounts := review.queued(db, limit):
        models = [account.pop("model") for account in accounts]
        why = (UNSURE.format(account["bot_score"] or 0) for account in accounts)
        return {"model": models[0], "accounts": [a | {"why": next(why)} for a in accounts]}
    graph = snapshot()
    ids = graph.user_ids[to_start_with(graph, limit + SPARE)].to_list()
    accounts = review.unlabelled(db, ids)[:limit]
    return {"model": None, "accounts": [a | {"bot_score": None, "why": NO_MODEL} for a in accounts]}
