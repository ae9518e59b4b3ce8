"""Tables of readers and tweets, as commands read and write them."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import polars as pl

from graph.ingest.formats.cells import parse_ids
from graph.ingest.formats.times import parse_times
from graph.ingest.formats.whole_table import read_table
from workers.export.csv_file import without_formulas


def read_pairs(path: str | Path, more: Sequence[str] = ()) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The whole table as text, and its `user_id`, `tweet_id` and `at` as models take them."""
    table = read_table(path, ("user_id", "tweet_id"), ("at", *more))
    ids = pl.DataFrame([parse_ids(table[name]) for name in ("user_id", "tweet_id")])
    times = parse_times(table["at"]) if "at" in table.columns else pl.lit(None)
    return table, ids.with_columns(at=times.cast(pl.Int64))


def write_rows(rows: pl.DataFrame, out: Path | None, *, as_json: bool) -> None:

    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        if as_json:
            file.write(f"{rows.write_json()}\n".encode())
            return
        without_formulas(rows).write_csv(file)
