from pathlib import Path

from pydantic import SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class GraphSettings(BaseSettings):
    """Read from `FLOCKGRAPH_*`. A local home fills in whatever the environment leaves out."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)

    neo4j_uri: str
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr = SecretStr("")
    neo4j_database: str = "neo4j"
    snapshot_dir: Path
