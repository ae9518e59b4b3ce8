from pydantic import NonNegativeInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class WebSettings(BaseSettings):
    """Read from `FLOCKGRAPH_*`. Rates are in requests a minute, and 0 is no limit."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)

    rate_limit: NonNegativeInt = 300_000  # for each token
    anonymous_rate_limit: NonNegativeInt = 1_200  # for each address, without a valid token
