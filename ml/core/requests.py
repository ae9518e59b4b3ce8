"""What the jobs of every task may be asked for."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from graph.core.clock import parse_span
from graph.snapshot.slice import Slice, Time


def _checked_span(text: str) -> str:
    parse_span(text)
    return text


Span = Annotated[str, AfterValidator(_checked_span)]


class FitRequest(Slice):
    """The data and settings that training and evaluation share. The slice selects the examples."""

    since: Time | None = Field(None, description="Learn only from outcomes from this time on.")
    until: Time | None = Field(None, description="Learn only from before this; test on the rest.")
    seed: int = Field(0, ge=0, lt=2**31, description="For sampling and fitting.")
    scope: str | None = Field(None, description="Cypher that returns the users to learn from.")
    settings: dict[str, str | bool | int | float] = Field({}, description="The models' settings.")
    late_profiles: bool = Field(False, description="Take profiles observed too late as static.")
    budget: Span = Field("10m", description="The time for trying models, where none is named.")
    device: Literal["auto", "cpu", "cuda"] = Field("auto", description="Where PyTorch trains.")


class ScoreRequest(BaseModel):
    """Which model scores every account."""

    model_config = ConfigDict(extra="forbid")

    model: str | None = Field(None, description="A model's id or kind; by default the active one.")
