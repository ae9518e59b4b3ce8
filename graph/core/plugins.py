"""Find the user's own models and formats, in installed packages and in the home's `plugins/`.

Finding imports none of them. Their code comes only from this host's disk, never from the store.
"""

import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, Literal
lazy from importlib.metadata import EntryPoint, entry_points

from graph.core.errors import Problem, cause_of, from_disk

type Group = Literal["models", "formats"]

# What a file in `plugins/` defines to be of each group.
DEFINES: dict[Group, str] = {"models": "Model", "formats": "Format"}
log = logging.getLogger(__name__)

# The home's folder. The command line replaces this, since it also finds a home by a study's name.
home: Callable[[], str | Path | None] = lambda: os.environ.get("FLOCKGRAPH_HOME")  # noqa: E731


class PluginFailed(Problem):
    """A plug-in is broken, or absent from this host. Work that can do without it goes on."""

    status = 409


@dataclass(frozen=True)
class Plugin:
    name: str
    group: Group
    # A package's entry point, or a file with the time at which it last changed.
    source: EntryPoint | tuple[Path, int]

    @property
    def origin(self) -> str:
        if isinstance(self.source, tuple):
            return f"plugins/{self.source[0].name}"
        return self.source.value

    def load(self) -> Any:
        """The class or function that it offers."""
        with self.blamed("on import"):
            if isinstance(self.source, tuple):
                return getattr(_module(*self.source), DEFINES[self.group])
            return self.source.load()

    @contextmanager
    def blamed(self, when: str) -> Iterator[None]:
        """Turn a fault in the block into a `PluginFailed` that names this plug-in."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, Problem) or from_disk(error):
                raise
            log.info("plug-in %s failed", self.name, exc_info=True)
            message = f"The plug-in {self.name} failed {when} ({cause_of(error)})."
            raise PluginFailed(message) from error


def find(group: Group) -> dict[str, Plugin]:
    """By name, in alphabetical order. A file in the home goes before a package of the same name."""
    installed = _entry_points(group, tuple(map(_changed_at, sys.path)))
    sources: dict[str, Any] = {_dashed(entry.name): entry for entry in installed}
    definition = re.compile(rf"^((class|def) +)?{DEFINES[group]}\b".encode(), re.MULTILINE)
    for file in Path(folder, "plugins").glob("[!_.]*.py") if (folder := home()) else ():
        if file.is_file() and os.access(file, os.R_OK) and definition.search(file.read_bytes()):
            sources[_dashed(file.stem)] = (file, _changed_at(file))
    return {name: Plugin(name, group, sources[name]) for name in sorted(sources)}


@cache
def _entry_points(group: Group, changed_at: tuple[int, ...]) -> list[EntryPoint]:
    """`changed_at` makes a running process look again once a package has been installed."""
    return list(entry_points(group=f"flockgraph.{group}"))


@cache
def _module(file: Path, changed_at: int) -> Any:
    spec: Any = spec_from_file_location(f"flockgraph_plugin_{_dashed(file.stem)}", file)
    # skops finds a stored object's class by this name.
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _changed_at(path: str | Path) -> int:
    return Path(path).stat().st_mtime_ns if Path(path).exists() else 0


def _dashed(name: str) -> str:
    """The name as a model's id can hold it."""
    return re.sub("[^a-z0-9]", "-", name.lower())[:60]
