"""A query's rows as text, and as a file to open in a spreadsheet."""

import io
import json
from typing import Any

lazy import polars as pl

lazy from workers.export.csv_file import write_csv


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def spreadsheet(columns: list[str], rows: list[list[Any]]) -> bytes:
    def column(name: str, values: list[Any]) -> pl.Series:
        """Whole numbers stay numbers, however long: only text is taken for an id."""
        if all(value is None or type(value) is int for value in values):
            return pl.Series(name, values, pl.Int64)
        return pl.Series(name, [cell_text(value) or None for value in values], pl.String)

    frame = pl.DataFrame([column(name, [r[n] for r in rows]) for n, name in enumerate(columns)])
    file = io.BytesIO()
    write_csv([frame], file, spreadsheet=True)
    return file.getvalue()
