"""CSV in which no cell is a formula."""

import codecs
from collections.abc import Iterable
from typing import IO

import polars as pl

from graph.ingest.formats.readers.exported import MARK, without_losses
from workers.export.spreadsheet import inert

ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
# Digits that a spreadsheet would round, or strip of their zeros.
_FRAGILE = r"^(\d{12,}|0\d+)$"


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes], *, spreadsheet: bool) -> None:
    """With `spreadsheet`, Excel reads the text as UTF-8 and leaves long ids as they are."""
    if spreadsheet:
        file.write(codecs.BOM_UTF8)
    for place, frame in enumerate(frames):
        frame, patterns = pl.DataFrame(list(map(_flat, frame))), [_FRAGILE] * spreadsheet
        if MARK in frame.columns:
            frame = frame.with_columns(map(without_losses, frame.select(pl.col(pl.String))))
            patterns.append("^'")  # `load` takes one apostrophe off each cell of these.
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


def _guarded(column: pl.Series, patterns: list[str]) -> pl.Series:
    if column.dtype != pl.String:
        return column
    if patterns:
        column = ("'" + column).zip_with(column.str.contains("|".join(patterns)), column)
    risky = column.filter(column.str.contains(r"^[^\p{L}\p{N}]")).unique()
    return column.replace(risky, pl.Series(map(inert, risky), dtype=pl.String))
