"""The data frames in R's .rds and .RData files, as frames of text."""

import json
import warnings
from collections.abc import Iterator
from typing import Any

import polars as pl
lazy import numpy as np
lazy import rdata

from graph.ingest.formats.inputs import Damaged, Input

MAGIC = (b"X\n\0\0\0", b"RDX2\n", b"RDX3\n")


class _Frame(dict[str, Any]):
    """An R data frame: its columns by name."""


def frames(source: Input) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each data frame with its name, which is empty in an .rds file. R's code is never run."""
    classes: dict[Any, Any] = {
        "data.frame": lambda columns, _: _Frame(columns or {}),
        "factor": lambda codes, about: [c and about["levels"][c - 1] for c in codes.tolist()],
        "Date": lambda days, _: days * 86_400,
        "integer64": _integers,
    }
    with source.open() as stream, warnings.catch_warnings(action="ignore"):
        content = stream.read()
        try:
            saved = rdata.conversion.convert(
                rdata.parser.parse_data(content), classes, default_encoding="utf-8"
            )
            named = saved if type(saved) is dict else {"": saved}
            found = [(str(n), _table(f)) for n, f in named.items() if isinstance(f, _Frame)]
        except Exception as error:  # The parser has no errors of its own.
            raise Damaged("The R file is damaged or unusual; save its table as CSV.") from error
    yield from found


def _integers(bits: Any, _: object) -> list[int | None]:
    """bit64 keeps each whole number in the bits of a double, and the least one for NA."""
    return [None if n == -(2**63) else n for n in np.asarray(bits, "f8").view("i8").tolist()]


def _table(frame: _Frame) -> pl.DataFrame:
    return pl.DataFrame(list(_columns(frame, "")))


def _columns(frame: _Frame, path: str) -> Iterator[pl.Series]:
    """A frame inside another gives columns with dotted names."""
    for name, column in frame.items():
        if isinstance(column, _Frame):
            yield from _columns(column, f"{path}{name}.")
        else:
            yield pl.Series(f"{path}{name}", list(map(_text, _plain(column))), pl.String)


def _plain(value: Any) -> Any:
    """R's values as those of JSON. A frame is a list of its rows, and NA is None."""
    if isinstance(value, _Frame):
        rows = zip(*map(_plain, value.values()), strict=False)
        return [dict(zip(map(str, value), row, strict=True)) for row in rows]
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if value != value else value


def _text(cell: Any) -> str | None:
    if isinstance(cell, list | dict):
        items = [item for item in cell if item is not None] if isinstance(cell, list) else cell
        return json.dumps(items, ensure_ascii=False, default=str) if items else None
    # A number too long to be exact keeps its exponent, to show that.
    return None if cell is None else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
