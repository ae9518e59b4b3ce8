"""A node's properties and degrees, straight from Neo4j, which keeps the degrees of its hubs."""

from typing import Annotated, Any, NotRequired, TypedDict, cast

from pydantic import Field, with_config

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.core.schema import ACTION_EDGES
from graph.query.guard.json_values import to_json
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
_TWEET_LINKS = f"""
    author: COLLECT {{ MATCH (n)<-[:POSTED]-(u) RETURN {_NAMED} }}[0],
    reply_to_id: COLLECT {{ MATCH (n)-[:REPLY_TO]->(t) RETURN t.id }}[0],
    quote_of_id: COLLECT {{ MATCH (n)-[:QUOTE_OF]->(t) RETURN t.id }}[0],
    hashtags: COLLECT {{ MATCH (n)-[:TAGGED]->(h) RETURN h.tag ORDER BY h.tag }},
    links: COLLECT {{ MATCH (n)-[:LINKS_TO]->(l) RETURN l.url ORDER BY l.url }},
    mentions: COLLECT {{ MATCH (n)-[:MENTIONS]->(u) RETURN {_NAMED} ORDER BY u.id }}
"""


Degrees = Annotated[
    dict[str, int], Field(description="Edges in the graph, beside the public counts.")
]


class NamedUser(TypedDict):
    id: str
    screen_name: NotRequired[str | None]
    name: NotRequired[str | None]


@with_config(extra="allow")
class UserProfile(NamedUser):
    """A user, with every property of their node."""

    observed: Degrees


@with_config(extra="allow")
class TweetProfile(TypedDict):
    """A tweet, with every property of its node."""

    id: str
    author: NamedUser | None
    reply_to_id: str | None
    quote_of_id: str | None
    hashtags: list[str]
    links: list[str]
    mentions: list[NamedUser]
    observed: Degrees


def user(db: Database, user_id: str) -> UserProfile:
    return cast(UserProfile, _node(db, "User", id_of(db, user_id), _USER_DEGREES))


def tweet(db: Database, tweet_id: str) -> TweetProfile:
    return cast(TweetProfile, _node(db, "Tweet", tweet_id, _TWEET_DEGREES, _TWEET_LINKS))


def _node(
    db: Database, label: str, node_id: str, degrees: dict[str, str], linked: str = ""
) -> dict[str, Any]:
    counts = ", ".join(f"{name}: COUNT {{ (n){edge}() }}" for name, edge in degrees.items())
    rows = db.read(
        f"""MATCH (n:{label} {{id: $id}})
        RETURN properties(n) AS stored, {{{counts}}} AS observed, {{{linked}}} AS linked""",
        id=node_id,
    )
    if not rows:
        raise NotFound(
            f"There is no {label.lower()} with the id {node_id[:200]!r}; "
            "search by handle or words, or load it."
        )
    public = {name: value for name, value in rows[0]["stored"].items() if name not in _BOOKKEEPING}
    return {**to_json(public), **rows[0]["linked"], "observed": rows[0]["observed"]}
