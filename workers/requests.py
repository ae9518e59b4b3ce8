"""What a training may be asked for, over the CLI and REST alike."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from graph.clock import iso, parse_span, to_millis
from graph.errors import Problem
from graph.formats.times import parse_time
from ml.models import check_model_name


def _model(name: str) -> str:
    check_model_name(name)
    return name


def _span(text: str) -> str:
    parse_span(text)
    return text


Time = Annotated[str, AfterValidator(lambda text: iso(to_millis(parse_time(text))))]
Span = Annotated[str, AfterValidator(_span)]


class TrainRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    task: Literal["train-engagement"]
    model: Annotated[str, AfterValidator(_model)] | None = Field(
        None, description="A kind of model. Without it, the best on validation data wins."
    )
    since: Time | None = Field(None, description="Learn only from outcomes from this time on.")
    until: Time | None = Field(
        None, description="Learn only from before this time; test on the rest."
    )
    seed: int = Field(0, ge=0, lt=2**31)
    scope: str | None = Field(None, description="Cypher that returns the readers to learn from.")
    settings: dict[str, str | int | float] = Field({}, description="The model's own settings.")
    activate: bool = True
    late_profiles: bool = Field(False, description="Take profiles observed too late as static.")
    live: Span | None = Field(None, description="How long a tweet stays live, such as 1d.")
    outcome_window: Span | None = Field(
        None, description="How long an impression's outcome is open."
    )

    @model_validator(mode="after")
    def _ordered(self) -> "TrainRequest":
        if self.since and self.until and parse_time(self.since) >= parse_time(self.until):
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self

    def parameters(self) -> dict[str, Any]:
        return self.model_dump(exclude={"task"})
