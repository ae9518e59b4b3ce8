"""The tree of commands, listed from the folders and built only where it is entered."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup

from app.startup_time import import_driver_without_numpy, skip_array_libraries
lazy from app.cli.commands import commands_of

PACKAGES = ("workers.operations", "app.cli.home")
# These are over sooner than the Neo4j driver would import NumPy.
SHORT = ("jobs", "query", "saved", "coordination")
# These never need NumPy at all.
WITHOUT_ARRAYS = ("credentials", "doctor", "status", "up", "worker")


class Commands(TyperGroup):
    """A command for each file of `packages`, and a group for each folder."""

    def __init__(self, packages: tuple[str, ...] = PACKAGES, **settings: Any) -> None:
        super().__init__(**settings)
        self.commands = self._files = _Files(packages)  # type: ignore[assignment]

    def format_commands(self, context: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, self._files.summary(name)) for name in self._files])

    def resolve_command(self, context: Any, words: list[str]) -> Any:
        if words[0] in SHORT:
            import_driver_without_numpy()
        elif words[0] in WITHOUT_ARRAYS and context.parent is None:
            skip_array_libraries()
        return super().resolve_command(context, words)


class _Words(TyperGroup):
    """The commands of one file. One that is named in capitals takes any other word as its first."""

    def resolve_command(self, context: Any, words: list[str]) -> Any:
        fallback = next((name for name in self.commands if name.isupper()), None)
        if not fallback or (words[0] in self.commands and words[0] != fallback):
            return super().resolve_command(context, words)
        return "", self.commands[fallback], words


class _Files(Mapping[str, Any]):
    def __init__(self, packages: tuple[str, ...]) -> None:
        self._modules = {
            path.stem.replace("_", "-"): (f"{package}.{path.stem}", path)
            for package in packages
            for folder in import_module(package).__path__
            for path in sorted(Path(folder).glob("[!_.]*"))
            if path.stem != "core" and (path.suffix == ".py" or (path / "__init__.py").exists())
        }

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __getitem__(self, name: str) -> Any:
        module_name, path = self._modules[name]
        summary = self.summary(name)
        if path.is_dir():
            settings: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None}
            return Commands((module_name,), name=name, help=summary, **settings)
        module = import_module(module_name)
        app = typer.Typer(
            name=name, cls=_Words, help=summary, add_completion=False, rich_markup_mode=None
        )
        if module_name.startswith("app."):
            app.command(name, help=module.__doc__)(module.command)
        else:
            commands_of(module_name, name, app)
        return typer.main.get_command(app)

    def summary(self, name: str) -> str:
        """The first line of the file's docstring, read without importing it."""
        _, path = self._modules[name]
        with (path / "__init__.py" if path.is_dir() else path).open(encoding="utf-8") as file:
            return file.readline().strip('"\n')
