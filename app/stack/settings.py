"""The local servers' memory and cache folder."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs
import psutil
from pydantic import ByteSize, Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20
GIB = 2**30


def machine_memory() -> int:
    """Bytes of memory, or the container's limit where that is lower."""
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # No limit is spelled "max".
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


def absolute(path: str | Path) -> Path:
    """Resolve a user's path, since the servers run in another folder."""
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111 - pathlib's raises on "~typo"


def readable(size: int) -> str:
    return ByteSize(size).human_readable(separator=" ")


def _share(parts: int, least: int, most: int) -> ByteSize:
    """One of `parts` equal shares of the machine's memory, held between two sizes in bytes."""
    return ByteSize(min(max(machine_memory() // parts, least), most))


class StackSettings(BaseSettings):
    """Read from `FLOCKGRAPH_*`. Most memory is left for training and for other studies."""

    model_config = SettingsConfigDict(env_prefix="FLOCKGRAPH_", env_ignore_empty=True)

    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("flockgraph"))
    neo4j_heap: ByteSize = Field(default_factory=lambda: _share(6, 512 * MIB, 16 * GIB))
    neo4j_page_cache: ByteSize = Field(default_factory=lambda: _share(8, 128 * MIB, 32 * GIB))

    @field_validator("cache")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return absolute(folder)

    @field_validator("neo4j_heap", "neo4j_page_cache")
    @classmethod
    def _usable(cls, size: ByteSize) -> ByteSize:
        if size < 64 * MIB:
            raise ValueError("give at least 64MiB, with its unit, like 4GiB")
        return size
