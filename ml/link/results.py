"""Scores of pairs, as they are sent."""

from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field


class Prediction(TypedDict):
    user_id: str
    tweet_id: str | None
    at: str
    like: float | None
    retweet: float | None
    reply: float | None
    quote: float | None
    cold_start: Annotated[
        bool, Field(description="The reader, tweet or draft's author is not in the graph.")
    ]
    note: NotRequired[Annotated[str, Field(description="Only where there is no score: the reason.")]]
    reasons: NotRequired[dict[str, list[dict[str, Any]]] | None]


class Ranked(Prediction):
    score: float | None


class Ranking(TypedDict):
    model: str
    calibrated: bool


class RankedTweets(Ranking):
    tweets: list[Ranked]


class RankedUsers(Ranking):
    users: list[Ranked]
