"""Java, Neo4j and Redis in the per-user cache: where they are, and installing them once."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from app.stack.settings import StackSettings
from graph.core.errors import Problem
lazy from app.stack import conda, maven

NEO4J_VERSION = "2026.10.2"
# A folder is named for what it holds, so that versions of flockgraph can share a cache.
FOLDERS = {"java": "openjdk-25", "neo4j": f"neo4j-{NEO4J_VERSION}", "redis": "redis-8.8"}
CONDA_SPECS = {"java": ["openjdk 25.*", "maven"], "redis": ["redis-server >=8.8,<9"]}
NEEDS = {"neo4j": ("java", "neo4j"), "redis": ("redis",)}
# Written last: a folder without it is what an interrupted install left.
DONE = ".installed"


def folder(tool: str) -> Path:
    return StackSettings().cache / FOLDERS[tool]


def java_home() -> Path:
    return folder("java") / "lib" / "jvm"


def needed(process_names: Iterable[str]) -> list[str]:
    """The tools that these processes run on."""
    return [tool for name in process_names for tool in NEEDS.get(name, ())]


def is_installed(tool: str) -> bool:
    return (folder(tool) / DONE).exists()


def install(tools: Iterable[str]) -> None:
    for tool in tools:
        if is_installed(tool):
            continue
        target = folder(tool)
        with suppress(OSError):
            target.parent.mkdir(parents=True, exist_ok=True)
        if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
            raise Problem(
                f"The servers cannot be installed in {target.parent}, which is not a writable "
                "folder; set FLOCKGRAPH_CACHE to one."
            )
        print(f"Installing {target.name} into {target.parent}, once.", file=sys.stderr)
        with FileLock(target.parent / f"{target.name}.lock"):
            if not is_installed(tool):
                shutil.rmtree(target, ignore_errors=True)
                # Kept until the install is done, so that a second try fetches only the rest.
                downloads = target.parent / f"{target.name}.downloads"
                downloads.mkdir(exist_ok=True)
                _fetch(tool, target, downloads)
                (target / DONE).touch()
                shutil.rmtree(downloads, ignore_errors=True)


def _fetch(tool: str, target: Path, downloads: Path) -> None:
    if tool == "neo4j":
        mvn = folder("java") / "bin" / "mvn"
        maven.neo4j_jars(NEO4J_VERSION, mvn, java_home(), target, downloads)
    else:
        conda.install(CONDA_SPECS[tool], target, downloads)
