from pydantic_settings import BaseSettings, SettingsConfigDict


class StoreSettings(BaseSettings):
    """Read from `FLOCKGRAPH_*`."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)

    store: str
