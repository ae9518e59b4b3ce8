"""A node's properties and degrees, straight from Neo4j, which keeps the degrees of its hubs."""

from typing import Any

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.core.schema import ACTION_EDGES
from graph.query.guard.values import to_json
from graph.query.handles import id_of

_BOOKKEEPING = ("history", "field_times", "streamed")
_USER_DEGREES = {
    "followers": "<-[:FOLLOWS]-",
    "following": "-[:FOLLOWS]->",
    "tweets": "-[:POSTED]->",
    "mentioned": "<-[:MENTIONS]-",
    **{action: f"-[:{edge}]->" for action, edge in ACTION_EDGES.items()},
}
_TWEET_DEGREES = {action: f"<-[:{edge}]-" for action, edge in ACTION_EDGES.items()}
_NAMED = "u {.id, .screen_name, .name}"
_AROUND_TWEET = f"""
    author: COLLECT {{ MATCH (n)<-[:POSTED]-(u) RETURN {_NAMED} }}[0],
    reply_to_id: COLLECT {{ MATCH (n)-[:REPLY_TO]->(t) RETURN t.id }}[0],
    quote_of_id: COLLECT {{ MATCH (n)-[:QUOTE_OF]->(t) RETURN t.id }}[0],
    hashtags: COLLECT {{ MATCH (n)-[:TAGGED]->(h) RETURN h.tag ORDER BY h.tag }},
    links: COLLECT {{ MATCH (n)-[:LINKS_TO]->(l) RETURN l.url ORDER BY l.url }},
    mentions: COLLECT {{ MATCH (n)-[:MENTIONS]->(u) RETURN {_NAMED} ORDER BY u.id }}
"""


def user(db: Database, user_id: str) -> dict[str, Any]:
    return _node(db, "User", id_of(db, user_id), _USER_DEGREES)


def tweet(db: Database, tweet_id: str) -> dict[str, Any]:
    return _node(db, "Tweet", tweet_id, _TWEET_DEGREES, _AROUND_TWEET)


def _node(
    db: Database, label: str, node_id: str, degrees: dict[str, str], around: str = ""
) -> dict[str, Any]:
    counts = ", ".join(f"{name}: COUNT {{ (n){edge}() }}" for name, edge in degrees.items())
    rows = db.read(
        f"""MATCH (n:{label} {{id: $id}})
        RETURN properties(n) AS own, {{{counts}}} AS observed, {{{around}}} AS around""",
        id=node_id,
    )
    if not rows:
        raise NotFound(
            f"There is no {label.lower()} with the id {node_id[:200]!r}; "
            "search by handle or words, or load it."
        )
    own = {name: value for name, value in rows[0]["own"].items() if name not in _BOOKKEEPING}
    return {**to_json(own), **rows[0]["around"], "observed": rows[0]["observed"]}
