from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.routing import route
from app.web.state import state
from graph.query.browse import activity, cascade, neighbourhood, profiles, search


class Few(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(20, ge=1, le=200, description="The length of each list.")


class Words(Few):
    q: str = Field(max_length=500, description='An id, a handle, an address, words or a "phrase".')
    offset: int = Field(0, ge=0, le=10**9)


class Named(BaseModel):
    id: str
    screen_name: str | None = None
    name: str | None = None


class UserProfile(Named):
    model_config = ConfigDict(extra="allow")

    observed: dict[str, int] = Field(description="Edges in the graph, beside the public counts.")


class TweetProfile(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    author: Named | None
    reply_to_id: str | None
    quote_of_id: str | None
    hashtags: list[str]
    links: list[str]
    mentions: list[Named]
    observed: dict[str, int] = Field(description="Edges in the graph, beside the public counts.")


class UserCard(Named):
    description: str | None
    label: str | None
    followers: int = Field(description="Those in the graph.")


class TweetCard(BaseModel):
    id: str
    text: str | None
    lang: str | None
    type: str | None
    created_at: str | None
    author: UserCard | None
    observed: dict[str, int]


class Matches(BaseModel):
    users: list[UserCard]
    tweets: list[TweetCard]
    total: dict[str, int]


class Timeline(BaseModel):
    step: str | None
    at: list[str]
    counts: dict[str, list[int]]


class Act(BaseModel):
    action: str
    at: str | None
    user: UserCard | None = None
    tweet: TweetCard | None = None


class Activity(BaseModel):
    timeline: Timeline
    week: list[list[int]] = Field(description="Actions by weekday, from Monday, and UTC hour.")
    hashtags: dict[str, int]
    tweets: list[TweetCard]
    engagements: list[Act]


class Tie(BaseModel):
    source: str
    target: str
    kind: str
    weight: int


class Neighbourhood(BaseModel):
    users: list[UserCard]
    ties: list[Tie]
    engages_with: list[str]
    engaged_by: list[str]
    following: list[str]
    followers: list[str]


class ThreadReply(TweetCard):
    depth: int


class Thread(BaseModel):
    above: list[TweetCard]
    quoted: list[TweetCard]
    replies: list[ThreadReply]
    quotes: list[TweetCard]
    truncated: bool


class Spread(BaseModel):
    timeline: Timeline
    undated: int
    engagers: int
    following_author: int
    first: list[Act]


@route("GET", "/search", Role.reader, query=Words, replies={200: Matches})
def find(query: Words) -> Any:
    """Find users and tweets by id, handle or words."""
    return search.search(state().snapshot.get(), query.q, query.limit, query.offset)


@route("GET", "/users/<path:id>", Role.reader, replies={200: UserProfile})
def get_user(id: str) -> Any:
    """A user's profile, with all that was written back."""
    return profiles.user(state().db, id)


@route("GET", "/users/<path:id>/activity", Role.reader, query=Few, replies={200: Activity})
def user_activity(id: str, query: Few) -> Any:
    """When a user was active, and their latest tweets and engagements."""
    return activity.activity(state().snapshot.get(), id, query.limit)


@route(
    "GET", "/users/<path:id>/neighbourhood", Role.reader, query=Few, replies={200: Neighbourhood}
)
def user_neighbourhood(id: str, query: Few) -> Any:
    """The accounts closest to a user, and the ties among them."""
    return neighbourhood.neighbourhood(state().snapshot.get(), id, query.limit)


@route("GET", "/tweets/<path:id>", Role.reader, replies={200: TweetProfile})
def get_tweet(id: str) -> Any:
    """A tweet, with its author, hashtags, links and mentions."""
    return profiles.tweet(state().db, id)


@route("GET", "/tweets/<path:id>/thread", Role.reader, query=Few, replies={200: Thread})
def tweet_thread(id: str, query: Few) -> Any:
    """What a tweet answers or quotes, and its replies and quotes."""
    return cascade.thread(state().snapshot.get(), id, query.limit)


@route("GET", "/tweets/<path:id>/spread", Role.reader, query=Few, replies={200: Spread})
def tweet_spread(id: str, query: Few) -> Any:
    """A tweet's engagements over time, and who came first."""
    return cascade.spread(state().snapshot.get(), id, query.limit)
