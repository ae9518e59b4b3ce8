from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """Each field is read from the variable `FLOCKGRAPH_FIELD`, unless that is empty."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)


class GraphSettings(Settings):
    """A local home fills in whatever the environment leaves out."""

    neo4j_uri: str
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr = SecretStr("")
    neo4j_database: str = "neo4j"
    snapshot_dir: Path
