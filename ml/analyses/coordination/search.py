"""What a search for coordination may be asked for, over the CLI and REST alike."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from graph.core.clock import iso, parse_span, to_millis
from graph.core.errors import Problem
lazy from graph.ingest.formats.times import parse_time

Kind = Literal["retweet", "link", "hashtags", "reply", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_WINDOW = 7 * 86_400


def _seconds(window: Any) -> Any:
    return parse_span(window) / 1000 if isinstance(window, str) else window


def _time(text: str) -> str:
    return iso(to_millis(parse_time(text)))


Kinds = Annotated[list[Kind], AfterValidator(lambda kinds: [k for k in KINDS if k in kinds])]
Window = Annotated[float, BeforeValidator(_seconds, json_schema_input_type=float | str)]
Time = Annotated[str, AfterValidator(_time)]


class Search(BaseModel):
    """Each value has one spelling once validated, so equal searches compare equal."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    kinds: Kinds = Field(list(KINDS), min_length=1)
    window: Window = Field(
        60.0, ge=0, le=LONGEST_WINDOW, description="Seconds, or a span such as 5m. Inclusive."
    )
    min_weight: int = Field(2, ge=1, le=1_000_000, description="The fewest matches for an edge.")
    discount: bool = Field(True, description="Keep only the pairs that chance does not explain.")
    similarity: float = Field(0.7, gt=0.5, le=1, description="The words that texts must share.")
    since: Time | None = Field(None, description="Use only actions from this time on.")
    until: Time | None = Field(None, description="Use only actions before this time.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.since and self.until and self.since.rstrip("Z") >= self.until.rstrip("Z"):
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self

    @property
    def millis(self) -> int:
        return round(self.window * 1000)
