"""CSV in which no text runs as a formula when the file is opened in a spreadsheet."""

import codecs
import io
import re
from collections.abc import Iterable
from typing import IO, Any

lazy import polars as pl

lazy from graph.ingest.formats.readers.exported import MARK, without_losses
lazy from graph.query.guard.json_values import as_text

ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
# Digits that a spreadsheet would round, strip of their zeros, or read as a power of ten.
_FRAGILE = r"^(\d{12,}|0\d+|\d+[eE]\d+)$"
# Spreadsheets skip leading spaces, and some locales read the full-width signs too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


def inert(cell: str) -> str:
    """The cell, with an apostrophe in front if it would start a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with its column names and all its texts made `inert`."""

    def guarded(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String:
            return column
        risky = column.filter(column.str.contains(r"^[^\p{L}\p{N}]")).unique()
        return column.replace(risky, pl.Series(map(inert, risky), dtype=pl.String))

    return pl.DataFrame({inert(column.name): guarded(column) for column in frame})


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes], *, spreadsheet: bool) -> None:
    """With `spreadsheet`, Excel reads the text as UTF-8 and leaves long ids as they are."""
    if spreadsheet:
        file.write(codecs.BOM_UTF8)
    for place, frame in enumerate(frames):
        frame, patterns = pl.DataFrame(list(map(_lists_as_json, frame))), [_FRAGILE] * spreadsheet
        if MARK in frame.columns:
            frame = frame.with_columns(map(without_losses, frame.select(pl.col(pl.String))))
            patterns.append("^'")  # `load` takes one apostrophe off each cell of these.
        cells = without_formulas(pl.DataFrame({c.name: _quoted(c, patterns) for c in frame}))
        # Quotes keep a semicolon from starting a new cell where that is the separator.
        text = cells.write_csv(
            include_header=not place, quote_style="non_numeric", datetime_format=ISO
        )
        file.write(text.encode())


def rows_as_csv(columns: list[str], rows: list[list[Any]]) -> bytes:
    """A query's rows of JSON values, as a file to open in a spreadsheet."""
    file = io.BytesIO()
    write_csv([json_frame(columns, rows)], file, spreadsheet=True)
    return file.getvalue()


def json_frame(columns: list[str], rows: list[list[Any]]) -> pl.DataFrame:
    """Rows of JSON values as columns of whole numbers or of text."""

    def column(name: str, values: list[Any]) -> pl.Series:
        # Whole numbers stay numbers, however long: only text is taken for an id.
        if all(value is None or type(value) is int for value in values):
            return pl.Series(name, values, pl.Int64)
        return pl.Series(name, [as_text(value) or None for value in values], pl.String)

    return pl.DataFrame([column(name, [r[n] for r in rows]) for n, name in enumerate(columns)])


def _lists_as_json(column: pl.Series) -> pl.Series:
    if column.dtype != pl.List:
        return column
    wrapped = column.to_frame("x").to_struct(column.name).struct.json_encode()
    return wrapped.str.strip_prefix('{"x":').str.strip_suffix("}").replace("null", None)


def _quoted(column: pl.Series, patterns: list[str]) -> pl.Series:
    """The column with an apostrophe before each text that matches one of `patterns`."""
    if column.dtype != pl.String or not patterns:
        return column
    return ("'" + column).zip_with(column.str.contains("|".join(patterns)), column)
