"""Options and output that commands share. Results go to stdout, all else to stderr."""

import json
import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from graph.core.errors import Problem


def _use_study(name: str | None) -> None:
    if name is not None:
        os.environ["FLOCKGRAPH_STUDY"] = name
        os.environ.pop("FLOCKGRAPH_HOME", None)


# Takes effect through the environment, so a command only has to declare it.
Study = Annotated[
    str | None,
    typer.Option("--study", metavar="NAME", callback=_use_study, help="The study to work in."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def add_commands(group: typer.Typer, package: str, names: Iterable[str] = ()) -> None:
    """Add the `command` of each named module of `package`, or else of all that have one."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    for name in names or (module.name for module in found):
        command = getattr(import_module(f"{package}.{name}"), "command", None)
        if isinstance(command, typer.Typer):
            group.add_typer(command, name=name.replace("_", "-"))
        elif command:
            group.command(name.replace("_", "-"))(command)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print cells as plain text. Piped output is never wrapped, so it can be searched."""
    headers = (Column(Text(_printable(name)), overflow="fold") for name in columns)
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else _printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 100_000).print(table)


def note(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the current step: a spinner on a terminal, else a line each."""
    if sys.stderr.isatty():
        with Console(stderr=True).status(Text(first)) as status:
            yield lambda step: status.update(Text(step))
        return
    shown = ""

    def show(step: str) -> None:
        nonlocal shown
        if step and step != shown:
            note(shown := step)

    show(first)
    yield show


def require_folder(file: Path | None, option: str) -> None:
    """Refuse an output file that could not be written, before the work and not after."""
    if file and not file.absolute().parent.is_dir():
        raise Problem(
            f"The folder {file.parent} does not exist; create it or name another {option}."
        )


def assignments(items: Iterable[str] | None, option: str) -> dict[str, str]:
    """Split the values of a repeated `option K=V`."""
    values = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise Problem(f"{option} takes NAME=VALUE, not {item!r}.")
        values[key] = value
    return values


# Control characters in a tweet must not reach the terminal as commands.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != 10}


def _printable(text: str) -> str:
    return text.translate(_CONTROLS)
