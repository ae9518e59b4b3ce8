from pydantic import Field, SecretStr, field_validator

from graph.core.clock import parse_span
from graph.core.errors import Problem
from graph.core.settings import Settings


class WorkerSettings(Settings):
    redis_url: SecretStr
    # Milliseconds, written like `12h`; `off` is 0.
    retrain_interval: int = "1d"  # type: ignore[assignment]
    keep_jobs: int = "30d"  # type: ignore[assignment]
    keep_models: int = Field(10, ge=1)

    @field_validator("retrain_interval", "keep_jobs", mode="before")
    @classmethod
    def _parse_span(cls, text: str) -> int:
        try:
            return 0 if text.lower() == "off" else parse_span(text)
        except Problem as error:
            raise ValueError("write it like 30m, 12h, 7d or off") from error
