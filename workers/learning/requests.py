"""What a model's job may be asked for, over the CLI and REST alike."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from graph.core.clock import iso, parse_span, to_millis
from graph.core.errors import Problem
from graph.ingest.formats.times import parse_time
from ml.link.models import MODELS
from ml.node.models import MODELS as BOT_MODELS


def _span(text: str) -> str:
    parse_span(text)
    return text


Time = Annotated[str, AfterValidator(lambda text: iso(to_millis(parse_time(text))))]
Span = Annotated[str, AfterValidator(_span)]


ModelName = Annotated[str, AfterValidator(MODELS.checked)]


BotModelName = Annotated[str, AfterValidator(BOT_MODELS.checked)]
_BEST = "Without it, the best on validation data wins."
_ALL = "Without any, all that fit the budget."


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    task: str

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"task"})


class FitRequest(Request):
    """The data and settings that training and evaluation share."""

    since: Time | None = Field(None, description="Learn only from outcomes from this time on.")
    until: Time | None = Field(None, description="Learn only from before this; test on the rest.")
    seed: int = Field(0, ge=0, lt=2**31)
    scope: str | None = Field(None, description="Cypher that returns the users to learn from.")
    settings: dict[str, str | bool | int | float] = Field({}, description="The models' settings.")
    late_profiles: bool = Field(False, description="Take profiles observed too late as static.")
    budget: Span = Field("10m", description="The time for trying models, where none is named.")
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.since and self.until and parse_time(self.since) >= parse_time(self.until):
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self


class EngagementRequest(FitRequest):
    live: Span | None = Field(None, description="How long a tweet stays live, such as 1d.")
    outcome_window: Span | None = Field(None, description="How long an outcome stays open.")


class TrainRequest(EngagementRequest):
    task: Literal["train-engagement"]
    model: ModelName | None = Field(None, description=_BEST)
    activate: bool = True


class EvaluateRequest(EngagementRequest):
    task: Literal["evaluate-engagement"]
    models: list[ModelName] = Field([], description=_ALL)
    split: Literal["time", "random-edge", "disjoint"] = "time"


class TrainBotsRequest(FitRequest):
    task: Literal["train-bots"]
    model: BotModelName | None = Field(None, description=_BEST)
    activate: bool = True


class EvaluateBotsRequest(FitRequest):
    task: Literal["evaluate-bots"]
    models: list[BotModelName] = Field([], description=_ALL)
    split: Literal["given", "folds"] | None = Field(
        None, description="By default the labels' own split, if it has a test."
    )


class ScoreBotsRequest(Request):
    task: Literal["score-bots"]
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")


TRAININGS: dict[str, type[FitRequest]] = {"engagement": TrainRequest, "bots": TrainBotsRequest}
