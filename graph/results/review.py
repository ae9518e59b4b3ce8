"""What the models have left on the graph for a review queue."""

from typing import Any

from graph.core.db import Database
from graph.core.schema import class_properties
from graph.ingest.labels import BOTS, property_names
from graph.query.labels import LabelTask

_SHOWN = {
    "user": "n.id AS user_id, n.screen_name AS handle, n.bot_score AS bot_score",
    "tweet": "n.id AS tweet_id, n.text AS text",
}


def least_sure(db: Database, task: LabelTask, limit: int) -> list[list[Any]]:
    """The id, a probability and the model of unlabelled nodes, the most useful to label first.

    The probability is that of a bot, or for another task that of the likeliest class.
    """
    if task.name == BOTS:
        chance, model = "bot_score", "bot_model"
        # Once the picks are used up, accounts that were scored since then follow by doubt alone.
        orders = {"n.review_rank": "n.review_rank", "n.bot_score": "abs(n.bot_score - 0.5)"}
    else:
        _, chance, _, model = class_properties(task.name)
        orders = {"n[$chance]": "n[$chance]"}
    labels = [name for name in (property_names(task.name).label, task.column) if name]
    for known, order in orders.items():
        query = f"""
            MATCH (n:{task.entity.title()})
            WHERE {known} IS NOT NULL AND all(name IN $labels WHERE n[name] IS NULL)
            RETURN n.id, n[$chance], n[$model] ORDER BY {order}, n.id LIMIT $limit
        """
        if rows := db.values(query, chance=chance, model=model, labels=labels, limit=limit):
            break
    return rows


def described(db: Database, entity: str, reasons: dict[str, str]) -> list[dict[str, Any]]:
    """A queue's rows, from the reason for each user's or tweet's id."""
    query = f"""
        UNWIND range(0, size($ids) - 1) AS place MATCH (n:{entity.title()} {{id: $ids[place]}})
        RETURN {_SHOWN[entity]}, $reasons[place] AS why ORDER BY place
    """
    return db.read(query, ids=list(reasons), reasons=list(reasons.values()))
