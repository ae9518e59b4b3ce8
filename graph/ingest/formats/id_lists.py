"""Lists of ids: one on each line, or a column of a table."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats import cells, inputs, tabular, text
from graph.ingest.formats.inputs import Input
from graph.ingest.formats.reading import Options, Reading
from graph.ingest.formats.text import FAULT, LINE


def read_ids(path: str | Path, columns: Sequence[str], trust_ids: bool = False) -> list[str]:
    """The distinct ids of a file, in order. Of a table, the first of `columns` that it has."""
    ids: list[str] = []
    options = Options(trust_ids=trust_ids)
    with closing(inputs.find(path)) as files:
        for file in files:
            for source in inputs.members(file) if inputs.is_archive(file) else [file]:
                try:
                    ids += _checked(_column(source, columns), Reading(source, options))
                except Problem as error:
                    raise type(error)(f"{source.path}: {error}") from error
    if not ids:
        raise Problem(f"{path} holds no ids; put one on each line.")
    return list(dict.fromkeys(ids))


def _column(source: Input, columns: Sequence[str]) -> list[pl.DataFrame]:
    """Frames of `id`, LINE and FAULT, from a table's column or else from each line."""
    for _, tables in tabular.sheets(source, "utf-8"):
        for table in tables:
            if name := next(filter(table.has, columns), None):
                return [frame.select(LINE, FAULT, id=name) for frame in table.frames()]
    advice = f"put one on each line, or in a column named {' or '.join(columns)}"
    if tabular.is_binary(source):
        raise Problem(f"It has no column of ids; {advice}.")
    cell = pl.col("text").str.strip_chars().str.strip_chars(',;"\t ')
    several = pl.when(pl.col("id").str.contains(r"[\s;]|,\D|,\d+$")).then(
        pl.lit(f"there is more than an id; {advice}")
    )
    return [
        lines.select(LINE, FAULT, id=cell)
        .filter(pl.col("id").str.contains("^[^#]"))
        .with_columns(pl.coalesce(FAULT, several))
        for lines in text.lines(source, "utf-8")
    ]


def _checked(frames: list[pl.DataFrame], reading: Reading) -> list[str]:
    if not frames:
        return []
    rows = cells.typed("deletes", pl.concat(frames), reading, not reading.options.trust_ids)
    if (broken := rows.drop_nulls(FAULT)).height:
        raise Problem(f"On line {broken[LINE][0]}, {broken[FAULT][0]}.")
    return rows["id"].to_list()
