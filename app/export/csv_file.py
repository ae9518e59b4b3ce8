"""CSV in which no cell is a formula."""

import codecs
import json
from collections.abc import Iterable
from typing import IO

import polars as pl

from app.cli.spreadsheet import inert
from graph.formats.readers.exported import MARK, plain

ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
# Digits that a spreadsheet would round, or strip of their zeros.
_FRAGILE = r"^(\d{12,}|0\d+)$"
# `load` drops one apostrophe from each cell of an exported table, and takes NA for no value.
_MISREAD = r"^('|NA$)"


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes], *, spreadsheet: bool) -> None:
    """With `spreadsheet`, Excel reads the text as UTF-8 and leaves long ids as they are."""
    if spreadsheet:
        file.write(codecs.BOM_UTF8)
    for place, frame in enumerate(frames):
        frame, patterns = pl.DataFrame(list(map(_flat, frame))), [_FRAGILE] * spreadsheet
        if MARK in frame.columns:
            frame, patterns = _reversible(frame), [*patterns, _MISREAD]
        cells = pl.DataFrame({inert(column.name): _guarded(column, patterns) for column in frame})
        # Quotes keep a semicolon from starting a new cell where that is the separator.
        text = cells.write_csv(
            include_header=not place, quote_style="non_numeric", datetime_format=ISO
        )
        file.write(text.encode())


def _flat(column: pl.Series) -> pl.Series:
    if column.dtype != pl.List:
        return column
    wrapped = column.to_frame("x").to_struct(column.name).struct.json_encode()
    return wrapped.str.strip_prefix('{"x":').str.strip_suffix("}").replace("null", None)


def _reversible(frame: pl.DataFrame) -> pl.DataFrame:
    """Make the cells plain, and keep in MARK those that this changes."""
    exact: dict[int, dict[str, str]] = {}
    for column in frame.select(pl.col(pl.String)):
        if column.str.contains("^$|[^ -~]").any():
            frame = frame.with_columns(plain(column))
            for row in column.ne_missing(frame[column.name]).arg_true():
                exact.setdefault(row, {})[column.name] = column[row]
    rows = sorted(exact)
    marks = pl.Series([json.dumps(exact[row]) for row in rows], dtype=pl.String)
    return frame.with_columns(frame[MARK].scatter(pl.Series(rows, dtype=pl.UInt32), marks))


def _guarded(column: pl.Series, patterns: list[str]) -> pl.Series:
    if column.dtype != pl.String:
        return column
    if patterns:
        column = ("'" + column).zip_with(column.str.contains("|".join(patterns)), column)
    risky = column.filter(column.str.contains(r"^[^\p{L}\p{N}]")).unique()
    return column.replace(risky, pl.Series(map(inert, risky), dtype=pl.String))
