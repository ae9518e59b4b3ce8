"""Tables that commands write to a file or to stdout."""

import sys
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from workers.export.csv_file import without_formulas


def write_rows(rows: pl.DataFrame, out: Path | None, *, as_json: bool) -> None:
    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        if as_json:
            file.write(f"{rows.write_json()}\n".encode())
        else:
            without_formulas(rows).write_csv(file)


def save_rows(rows: pl.DataFrame, out: Path) -> None:
    """Write the rows as JSON if the file's extension says so, and else as CSV."""
    write_rows(rows, out, as_json=out.suffix.lower() == ".json")
