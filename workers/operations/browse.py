"""Look at users and tweets, and at what the graph holds."""

from typing import Annotated, Any, Literal

from pydantic import Field

from graph.snapshot.slice import Slice
from workers.operations.core import ById, Context, Page, RemoteLimit, Request, Role, operation
lazy from graph.query.browse import activity, cards, cascade, neighbourhood, profiles, search
lazy from graph.query.browse.diffusion import Diffusion, diffusion
lazy from graph.query.outline import Outline, outline

Length = Annotated[
    int, Field(ge=1, le=10**9, description="The length of each list."), RemoteLimit(200)
]
USER, TWEET = {"id": "USER"}, {"id": "TWEET"}


class Lists(ById):
    limit: Length = 20


class SlicedLists(Slice, Lists):
    pass


class Words(Slice):
    q: str = Field(
        max_length=500,
        description='An id, a handle, an address, words or a "phrase".',
        examples=["climate"],
    )
    limit: Length = 20
    offset: int = Field(0, ge=0, le=10**9, description="How many to skip.")


class OneHashtag(Page, Slice):
    tag: str = Field(description="With or without the #.", examples=["climate"])


class OneLink(Page, Slice):
    link: str = Field(description="The link's address.", examples=["https://example.org/a"])


class Nodes(Request):
    label: Literal["User", "Tweet"]
    ids: list[str]


@operation("GET /search", Role.reader, command="search", options={"q": "WORDS"})
def find(context: Context, request: Words) -> search.Matches:
    """Find users and tweets by id, handle or words, in a slice or anywhere."""
    snapshot = context.snapshot()
    cut = request.resolve(snapshot, context.db) if request.filters() else None
    return search.search(snapshot, request.q, request.limit, request.offset, cut, context.db)


@operation("GET /users/<path:id>", Role.reader, command="user", options=USER)
def get_user(context: Context, request: ById) -> profiles.UserProfile:
    """A user's profile, with all that was written back."""
    return profiles.user(context.db, request.id)


@operation("GET /users/<path:id>/activity", Role.reader, command="activity", options=USER)
def user_activity(context: Context, request: SlicedLists) -> activity.Activity:
    """When a user was active, and their latest tweets and engagements."""
    snapshot = context.snapshot()
    cut = request.resolve(snapshot, context.db)
    return activity.activity(snapshot, request.id, request.limit, cut)


@operation("GET /users/<path:id>/neighbourhood", Role.reader, command="neighbourhood", options=USER)
def user_neighbourhood(context: Context, request: Lists) -> neighbourhood.Neighbourhood:
    """The accounts closest to a user, and the ties among them."""
    return neighbourhood.neighbourhood(context.snapshot(), request.id, request.limit)


@operation("GET /tweets/<path:id>", Role.reader, command="tweet", options=TWEET)
def get_tweet(context: Context, request: ById) -> profiles.TweetProfile:
    """A tweet, with its author, hashtags, links and mentions."""
    return profiles.tweet(context.db, request.id)


@operation("GET /tweets/<path:id>/thread", Role.reader, command="thread", options=TWEET)
def tweet_thread(context: Context, request: Lists) -> cascade.Thread:
    """What a tweet answers or quotes, and its replies and quotes."""
    return cascade.thread(context.snapshot(), request.id, request.limit)


@operation("GET /tweets/<path:id>/spread", Role.reader, command="spread", options=TWEET)
def tweet_spread(context: Context, request: Lists) -> cascade.Spread:
    """A tweet's engagements over time, and who came first."""
    return cascade.spread(context.snapshot(), request.id, request.limit)


@operation("GET /hashtags/<path:tag>", Role.reader, command="hashtag", options={"tag": "TAG"})
def get_hashtag(context: Context, request: OneHashtag) -> Diffusion:
    """How a hashtag spread, and the accounts that passed it on, earliest first."""
    snapshot, page = context.snapshot(), slice(request.offset, request.offset + request.limit)
    cut = request.resolve(snapshot, context.db)
    return diffusion(snapshot, cut, "Hashtag", request.tag, page)


@operation("GET /links", Role.reader, command="link", options={"link": "URL"})
def get_link(context: Context, request: OneLink) -> Diffusion:
    """How a link spread, and the accounts that passed it on, earliest first."""
    snapshot, page = context.snapshot(), slice(request.offset, request.offset + request.limit)
    cut = request.resolve(snapshot, context.db)
    return diffusion(snapshot, cut, "Link", request.link, page)


@operation("GET /schema", Role.reader, command="schema")
def schema(context: Context) -> Outline:
    """List the graph's labels and edge types, with their counts and properties."""
    return outline(context.db)


@operation(None, Role.reader, command=None)
def get_cards(context: Context, request: Nodes) -> dict[str, Any]:
    """The few fields that show a user or tweet in a list, by id. Unknown ids are left out."""
    return cards.by_id(context.snapshot(), request.label, request.ids)
