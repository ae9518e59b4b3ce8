"""Options and output that commands share. Results go to stdout, all else to stderr."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from graph.core.errors import Problem
lazy from graph.snapshot.slice import described, filters_in

TEXT_WIDTH = 80
_BLOCKS = " ▁▂▃▄▅▆▇█"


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


def file_option(help: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="FILE", dir_okay=False, help=help)


def output_option(help: str) -> Any:
    """The option for a file to write, whose folder must exist."""

    def checked(option: typer.CallbackParam, file: Path | None) -> Path | None:
        require_folder(file, option.opts[0])
        return file

    return typer.Option(metavar="FILE", dir_okay=False, callback=checked, help=help)


Out = Annotated[Path | None, output_option("Write here, not to stdout.")]


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, default=lambda model: model.model_dump()))


def print_result(result: Any, text: str, as_json: bool) -> None:
    """Print the result as JSON, or else the `text` that puts it in words."""
    if as_json:
        print_json(result)
    else:
        print(text)


def print_plainly(result: Any) -> None:
    """Print any result: its lists of records as tables, and each other field on a line."""
    fields = result if isinstance(result, dict) else dict(result)
    for name, value in fields.items():
        if value and isinstance(value, list) and isinstance(value[0], dict):
            print(f"{name}:")
            print_records(list(value[0]), value)
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            print(f"{name}: {_printable(text)}")


def print_records(
    columns: Sequence[str], records: Iterable[Mapping[str, Any]], **cells: Callable[[Any], Any]
) -> None:
    """A column shows the records' field of its name, or what that keyword makes of each record.

    An underscore in a keyword stands for a space in the column's name.
    """
    getters = [cells.get(name.replace(" ", "_"), methodcaller("get", name)) for name in columns]
    print_table(columns, ([get(record) for get in getters] for record in records))


def print_slice(request: Mapping[str, Any]) -> None:
    """Say which slice a result is of, unless that is the whole graph."""
    if filters_in(request):
        print(f"Slice: {_printable(described(request))}\n")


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


def confirm(consequence: str) -> None:
    """Go on only if the user agrees. Without a terminal to ask on, that takes --yes."""
    if not sys.stdin.isatty():
        raise Problem(f"{consequence}; add --yes to go on.")
    if not typer.confirm(f"{consequence}. Go on?", err=True):
        raise Problem("Nothing was changed.")


def require_folder(file: Path | None, option: str) -> None:
    """Refuse an output file that could not be written, before the work and not after."""
    if file and not file.absolute().parent.is_dir():
        raise Problem(
            f"The folder {file.parent} does not exist; create it or name another {option}."
        )


def text_or_stdin(query: str) -> str:
    if query != "-":
        return query
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Problem("The query on stdin is not UTF-8; save it in that encoding.") from error


def leading_reasons(row: Mapping[str, Any]) -> list[str]:
    """The texts of a row's `reasons` for the action with the greatest score or forecast."""
    reasons = row["reasons"] or {}
    action = max(reasons, key=row.__getitem__, default=None)
    return [reason["text"] for reason in reasons.get(action, ())]


def one_line(text: str | None) -> str:
    """A text for a table's cell, with an ellipsis if it had to be cut."""
    line = " ".join((text or "").split())
    return line if len(line) <= TEXT_WIDTH else f"{line[: TEXT_WIDTH - 1]}…"


def to_the_second(time: str) -> str:
    """An ISO 8601 time in UTC without its fraction."""
    return f"{time[:19]}Z"


def bars(counts: Sequence[int]) -> str:
    """A histogram in one line, with a block for each count."""
    highest, steps = max(counts), len(_BLOCKS) - 1
    return "".join(_BLOCKS[-(-count * steps // highest)] for count in counts)


# Control characters in a tweet must not reach the terminal as commands.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if code != 10}


def _printable(text: str) -> str:
    return text.translate(_CONTROLS)
