"""Forecasts, as they are sent."""

from typing import Annotated, NotRequired, TypedDict

from pydantic import Field

from ml.core.wording import PLURALS

# Each action's forecast, then the ends of its 80% interval.
COLUMNS = tuple(action + end for action in PLURALS for end in ("", "_low", "_high"))


class ForecastReason(TypedDict):
    input: Annotated[str, Field(description="Pace, engagers, author, content, timing or count.")]
    text: str
    factor: Annotated[float, Field(description="Against a post that is usual in this respect.")]


class Forecast(TypedDict):
    """A post's counts at the horizon, with 80% intervals. Null where nothing can be said."""

    tweet_id: str | None
    at: str
    like: float | None
    like_low: float | None
    like_high: float | None
    retweet: float | None
    retweet_low: float | None
    retweet_high: float | None
    reply: float | None
    reply_low: float | None
    reply_high: float | None
    quote: float | None
    quote_low: float | None
    quote_high: float | None
    so_far: Annotated[dict[str, int], Field(description="The counts known at `at`, by action.")]
    note: str | None
    reasons: NotRequired[dict[str, list[ForecastReason]]]


class Forecasts(TypedDict):
    model: str
    horizon: Annotated[str, Field(description="The age that is forecast, such as 1 day.")]
    notes: Annotated[list[str], Field(description="What the model could learn, and from what.")]
    forecasts: list[Forecast]
    written: NotRequired[Annotated[int, Field(description="With `write_back`, the posts written.")]]


class Course(Forecasts):
    """One forecast, with the way from the post's creation to its horizon."""

    is_past: Annotated[bool, Field(description="Whether the graph reaches past the horizon.")]
    times: list[str]
    counted: Annotated[dict[str, list[float | None]], Field(description="What the graph has then.")]
    fan: Annotated[dict[str, list[float | None]], Field(description="By column, from `at` on.")]
