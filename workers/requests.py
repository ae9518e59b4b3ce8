"""What a training or an evaluation may be asked for, over the CLI and REST alike."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from graph.clock import iso, parse_span, to_millis
from graph.errors import Problem
from graph.formats.times import parse_time
from ml.models import MODELS


def _span(text: str) -> str:
    parse_span(text)
    return text


Time = Annotated[str, AfterValidator(lambda text: iso(to_millis(parse_time(text))))]
Span = Annotated[str, AfterValidator(_span)]


ModelName = Annotated[str, AfterValidator(MODELS.checked)]


class FitRequest(BaseModel):
    """The data and settings that training and evaluation share."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    task: str
    since: Time | None = Field(None, description="Learn only from outcomes from this time on.")
    until: Time | None = Field(None, description="Learn only from before this; test on the rest.")
    seed: int = Field(0, ge=0, lt=2**31)
    scope: str | None = Field(None, description="Cypher that returns the readers to learn from.")
    settings: dict[str, str | bool | int | float] = Field({}, description="The models' settings.")
    late_profiles: bool = Field(False, description="Take profiles observed too late as static.")
    live: Span | None = Field(None, description="How long a tweet stays live, such as 1d.")
    outcome_window: Span | None = Field(None, description="How long an outcome stays open.")
    budget: Span = Field("10m", description="The time for trying models, where none is named.")
    device: Literal["auto", "cpu", "cuda"] = "auto"

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.since and self.until and parse_time(self.since) >= parse_time(self.until):
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"task"})


class TrainRequest(FitRequest):
    task: Literal["train-engagement"]
    model: ModelName | None = Field(
        None, description="Without it, the best on validation data wins."
    )
    activate: bool = True


class EvaluateRequest(FitRequest):
    task: Literal["evaluate-engagement"]
    models: list[ModelName] = Field([], description="Without any, all that fit the budget.")
    split: Literal["time", "random-edge", "disjoint"] = "time"
