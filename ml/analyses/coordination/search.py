"""The options of a search for coordination."""

from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from graph.core.clock import parse_span
from graph.results.coordination import Kind
from graph.snapshot.slice import Slice

KINDS: tuple[Kind, ...] = get_args(Kind)
LONGEST_WINDOW = 7 * 86_400


def _seconds(window: Any) -> Any:
    return parse_span(window) / 1000 if isinstance(window, str) else window


Kinds = Annotated[list[Kind], AfterValidator(lambda kinds: [k for k in KINDS if k in kinds])]
Window = Annotated[float, BeforeValidator(_seconds, json_schema_input_type=float | str)]


class Search(Slice):
    """Each value has one spelling once validated, so equal searches compare equal."""

    kinds: Kinds = Field(list(KINDS), min_length=1)
    window: Window = Field(
        60.0, ge=0, le=LONGEST_WINDOW, description="Seconds, or a span such as 5m. Inclusive."
    )
    min_weight: int = Field(2, ge=1, le=1_000_000, description="The fewest matches for an edge.")
    discount: bool = Field(True, description="Keep only the pairs that chance does not explain.")
    similarity: float = Field(0.7, gt=0.5, le=1, description="The words that texts must share.")

    @property
    def window_millis(self) -> int:
        return round(self.window * 1000)
