"""Scores of pairs, as they are sent."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

RANKS_ONLY = "There are too few impressions, so scores rank tweets but are not probabilities."


class FeatureEffect(TypedDict):
    """How much one feature's `value` raised or lowered a score."""

    text: str
    feature: str
    value: float | None
    log_odds: float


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
    note: NotRequired[Annotated[str, Field(description="Only where there is no score: why.")]]
    reasons: NotRequired[dict[str, list[FeatureEffect]] | None]


class Ranked(Prediction):
    score: float | None


class Scored(TypedDict):
    model: str
    calibrated: Annotated[bool, Field(description="Whether scores are chances, or only rank.")]


class RankedTweets(Scored):
    tweets: list[Ranked]


class RankedUsers(Scored):
    users: list[Ranked]
