"""The review queue, as the last scoring of all accounts left it on the graph."""

from typing import Any

from graph.db import Database


def queued(db: Database, limit: int) -> list[dict[str, Any]]:
    """An account leaves the queue as soon as it has a label."""
    query = """
        MATCH (u:User) WHERE u.review_rank IS NOT NULL AND u.label IS NULL
        RETURN u.id AS user_id, u.screen_name AS handle, u.bot_score AS bot_score,
            u.bot_model AS model
        ORDER BY u.review_rank LIMIT $limit
    """
    return db.read(query, limit=limit)


def unlabelled(db: Database, ids: list[str]) -> list[dict[str, Any]]:
    """Those of `ids` that still lack a label, in that order."""
    query = """
        UNWIND range(0, size($ids) - 1) AS place MATCH (u:User {id: $ids[place]})
        WHERE u.label IS NULL RETURN u.id AS user_id, u.screen_name AS handle ORDER BY place
    """
    return db.read(query, ids=ids)
