"""Tables that commands write to a file or to stdout."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from graph.core.clock import iso
from workers.export.csv_file import without_formulas


def with_results(table: pl.DataFrame, at: pl.Series, results: Sequence[pl.Series]) -> pl.DataFrame:
    """A user's table with `results` added, and the times `at` filled in where it gave none."""
    given = table.get_column("at", default=at.cast(pl.String).clear(table.height))
    blank = given.is_null() | given.str.strip_chars().is_in(["", "NA"])
    spelled = {time: iso(time) for time in at.filter(blank).unique()}
    defaults = at.replace_strict(spelled, default=None, return_dtype=pl.String)
    # A column such as `like` may hold the true outcomes, which must not be lost.
    renamed = table.rename({new.name: f"{new.name}_input" for new in results}, strict=False)
    return renamed.with_columns(
        pl.when(blank).then(defaults).otherwise(given).alias("at"), *results
    )


def write_rows(rows: pl.DataFrame, out: Path | None, *, as_json: bool) -> None:
    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        if as_json:
            file.write(f"{rows.write_json()}\n".encode())
        else:
            without_formulas(rows).write_csv(file)


def save_rows(rows: pl.DataFrame, out: Path) -> None:
    """Write the rows as JSON if the file's extension says so, and else as CSV."""
    write_rows(rows, out, as_json=out.suffix.lower() == ".json")
