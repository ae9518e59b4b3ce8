"""The local servers' memory, configuration and cache folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import platformdirs
import psutil
from pydantic import AfterValidator, ByteSize, Field

from graph.core.settings import Settings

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


def _usable(size: ByteSize) -> ByteSize:
    if size < 64 * MIB:
        raise ValueError("give at least 64MiB, with its unit, like 4GiB")
    return size


Memory = Annotated[ByteSize, AfterValidator(_usable)]
Folder = Annotated[Path, AfterValidator(absolute)]


class StackSettings(Settings):
    """Most memory is left for training and for other studies."""

    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("flockgraph"))
    neo4j_heap: Memory = Field(default_factory=lambda: _share(6, 512 * MIB, 16 * GIB))
    neo4j_page_cache: Memory = Field(default_factory=lambda: _share(8, 128 * MIB, 32 * GIB))
    neo4j_conf: dict[str, str] = Field(default_factory=dict)
