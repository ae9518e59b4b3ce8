from typing import Any, Self

from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from graph.core.errors import Problem

LONGEST_TIMEOUT = 86_400


class Limits(BaseSettings):
    """What one query may use. Read from `FLOCKGRAPH_QUERY_*`."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_QUERY_", env_ignore_empty=True)

    timeout: float = Field(30, ge=0.001, le=LONGEST_TIMEOUT)  # seconds
    rows: PositiveInt = 10_000
    bytes: PositiveInt = 16_000_000  # of the rows, as JSON
    concurrency: PositiveInt = 4  # queries running at once, in one process
    length: PositiveInt = 200_000  # characters
    nesting: PositiveInt = 50  # levels, in the query and in its parameters
    range: PositiveInt = 5_000_000  # items of a list made by range()

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0]).upper()
            raise Problem(f"FLOCKGRAPH_QUERY_{name} is not valid: {first['msg']}.") from error

    @classmethod
    def with_defaults(cls, **defaults: float) -> Self:
        """Limits with other defaults, which the environment still overrides."""
        return cls(**defaults | cls().model_dump(exclude_unset=True))
