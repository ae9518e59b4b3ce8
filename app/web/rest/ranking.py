from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.bodies import Draft, Prediction, Text
from app.web.rest.routing import route
from app.web.state import state
from graph.core.clock import to_millis
from graph.ingest.formats.times import parse_time
from ml.core.registry import Registry
from ml.link.answers import Ranker

MAX_CANDIDATES = 5_000
MAX_LIMIT = 1_000

Weights = dict[
    Literal["like", "retweet", "reply", "quote"], Annotated[float, Field(ge=-1e6, le=1e6)]
]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int | None = Field(20, ge=1, le=MAX_LIMIT)
    at: Text | None = Field(None, description="By default, just after the graph's newest event.")
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")
    explain: bool = Field(False, description="Add the reasons for each score.")

    def ranker(self, weights: Weights | None = None) -> Ranker:
        app, at = state(), None if self.at is None else to_millis(parse_time(str(self.at)))
        model_id = Registry(app.store).model_id("engagement", self.model)
        given = {str(action): weight for action, weight in (weights or {}).items()}
        return Ranker(app.store, app.snapshot.get(), model_id, at, given, self.limit, self.explain)


class Lookup(Options):
    action: Literal["like", "retweet", "reply", "quote"] | None = Field(
        None, description="Rank by this action alone."
    )

    def weighed(self) -> Ranker:
        return self.ranker(self.action and {self.action: 1})


class Feed(Options):
    user_id: Text
    tweet_ids: list[Text] = Field(max_length=MAX_CANDIDATES, fail_fast=True)
    weights: Weights | None = Field(None, description="1 each by default; else 0 if left out.")
    limit: int | None = Field(None, ge=1)


class DraftAudience(Options):
    tweet: Draft
    weights: Weights | None = None


class Ranked(Prediction):
    score: float | None


class RankedTweets(BaseModel):
    model: str
    calibrated: bool
    tweets: list[Ranked]


class RankedUsers(BaseModel):
    model: str
    calibrated: bool
    users: list[Ranked]


@route("POST", "/rank", Role.reader, body=Feed, replies={200: RankedTweets})
def rank(body: Feed) -> dict[str, Any]:
    """Order tweets for a reader, best first."""
    return body.ranker(body.weights).feed(str(body.user_id), list(map(str, body.tweet_ids)))


@route(
    "GET",
    "/users/<path:id>/recommendations",
    Role.reader,
    query=Lookup,
    replies={200: RankedTweets},
)
def recommendations(id: str, query: Lookup) -> dict[str, Any]:
    """The best tweets for a user, of those that they have not engaged with."""
    return query.weighed().recommendations(id)


@route("GET", "/tweets/<path:id>/audience", Role.reader, query=Lookup, replies={200: RankedUsers})
def audience(id: str, query: Lookup) -> dict[str, Any]:
    """The users most likely to engage with a tweet, of those who have not."""
    return query.weighed().audience(id)


@route("POST", "/audience", Role.reader, body=DraftAudience, replies={200: RankedUsers})
def draft_audience(body: DraftAudience) -> dict[str, Any]:
    """The users most likely to engage with a draft."""
    draft = body.tweet
    return body.ranker(body.weights).draft_audience(str(draft.author_id), draft.text, draft.lang)
