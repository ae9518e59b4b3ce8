"""Forecast the likes, retweets, replies and quotes of a table of posts or drafts."""

from typing import Annotated, Self

from pydantic import Field, model_validator
lazy import polars as pl

from graph.core.clock import to_millis
from graph.snapshot.slice import Time
from ml.core.wording import span_words
from ml.forecast.results import Course, Forecasts
from ml.tasks.popularity import TASK
from workers.operations._scoring import Draft
from workers.operations.core import Context, Id, RemoteLimit, Request, Role, operation
lazy from graph.ingest.formats.times import parse_time
lazy from graph.results.written_back import write_forecasts
lazy from ml.core.registry import load
lazy from ml.forecast.course import course
lazy from ml.forecast.forecaster import REQUEST, Forecaster, records


class AtTime(Request):
    at: Time | None = Field(None, description="By default, just after the graph's newest event.")

    def millis(self) -> int | None:
        return to_millis(parse_time(self.at)) if self.at else None


class Post(AtTime):
    tweet_id: Id | None = None
    tweet: Draft | None = Field(None, description="A draft, in place of `tweet_id`.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.tweet_id is None) == (self.tweet is None):
            raise ValueError("give either tweet_id or a draft as tweet")
        return self


class Forecasting(Request):
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")

    def forecaster(self, context: Context) -> tuple[Forecaster, Forecasts]:
        """The model on the present graph, and a reply that has no forecasts yet."""
        card, model = load(context.store, context.registry.model_id(TASK.name, self.model))
        horizon = span_words(model.setup.horizon)
        reply = Forecasts(model=card["id"], horizon=horizon, notes=card["notes"], forecasts=[])
        return Forecaster(context.snapshot(), model), reply


class ForecastRequest(Forecasting):
    posts: Annotated[list[Post], RemoteLimit(1000)]
    explain: bool = Field(False, description="Add the reasons for each forecast.")
    write_back: bool = Field(False, description="Also store the forecasts on the tweets.")


class CourseRequest(Forecasting, AtTime):
    id: str


@operation(
    "POST /forecasts",
    Role.reader,
    options={"posts": None},
    example={"posts": [{"tweet_id": "1000000001"}]},
)
def forecasts(context: Context, request: ForecastRequest) -> Forecasts:
    """Forecast the likes, retweets, replies and quotes of posts or drafts, with 80% intervals.

    Writing back needs the role writer.
    """
    asked = [
        {"tweet_id": post.tweet_id, "at": post.millis(), **dict(post.tweet or {})}
        for post in request.posts
    ]
    rows, reply = forecast_table(context, request, pl.DataFrame(asked, REQUEST))
    return reply | {"forecasts": records(rows)}


@operation("GET /tweets/<path:id>/forecast", Role.reader, command=None)
def tweet_forecast(context: Context, request: CourseRequest) -> Course:
    """A tweet's forecast with its reasons, and its course from its creation to the horizon.

    For a tweet that is past its horizon, `at` is by default a 24th of the way there.
    """
    forecaster, reply = request.forecaster(context)
    return Course(**reply | course(forecaster, request.id, request.millis()))  # type: ignore[typeddict-item]


def forecast_table(
    context: Context, request: ForecastRequest, posts: pl.DataFrame
) -> tuple[pl.DataFrame, Forecasts]:
    """`forecasts` for rows of REQUEST. They stay a table, beside the rest of the reply."""
    if request.write_back:
        context.role.require(Role.writer)
    forecaster, reply = request.forecaster(context)
    rows = forecaster.forecast(posts, explain=request.explain)
    if request.write_back:
        reply["written"] = write_forecasts(context.db, reply["model"], rows)
    return rows, reply
