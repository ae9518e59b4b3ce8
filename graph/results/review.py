"""The review queue, as the last scoring of all accounts left it on the graph."""

from typing import Any

from graph.core.db import Database


def queued(db: Database, limit: int) -> list[dict[str, Any]]:
    """Up to `limit` scored accounts that have no label, the most useful to label first."""
    # Once the picks are used up, accounts that were scored since then follow by doubt alone.
    for known, order in (("review_rank", "u.review_rank"), ("bot_score", "abs(u.bot_score - 0.5)")):
        query = f"""
            MATCH (u:User) WHERE u.{known} IS NOT NULL AND u.label IS NULL
            RETURN u.id AS user_id, u.screen_name AS handle, u.bot_score AS bot_score,
                u.bot_model AS model
            ORDER BY {order}, u.id LIMIT $limit
        """
        if accounts := db.read(query, limit=limit):
            break
    return accounts


def unlabelled(db: Database, ids: list[str]) -> list[dict[str, Any]]:
    """Those of `ids` that still lack a label, in that order."""
    query = """
        UNWIND range(0, size($ids) - 1) AS place MATCH (u:User {id: $ids[place]})
        WHERE u.label IS NULL RETURN u.id AS user_id, u.screen_name AS handle ORDER BY place
    """
    return db.read(query, ids=ids)
