"""One table, whole and in order, for commands that give its rows back."""

from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats import inputs
from graph.ingest.formats.inputs import Input
from graph.ingest.formats.tabular import distinct, sheets
from graph.ingest.formats.text import FAULT, LINE


def read_table(
    path: str | Path, required: Sequence[str], optional: Sequence[str] = ("at",)
) -> pl.DataFrame:
    """A whole table as text, in order. A broken row is a Problem.

    The `required` and `optional` columns get exactly those names; the others keep their own. A
    required "a or b" is met by either.
    """
    with closing(inputs.find(path)) as files:
        source = next(files, None)
        if source is None or not source.named:
            raise Problem(f"{path} is a folder; name one table in it.")
        try:
            if not inputs.is_archive(source):
                return _whole(source, required, optional)
            tables = [
                _whole(member, required, optional) for member in islice(inputs.members(source), 2)
            ]
            if len(tables) != 1:
                raise Problem("The archive must hold exactly one table; unpack it first.")
            return tables[0]
        except Problem as error:
            raise type(error)(f"{source.path}: {error}") from error


def _whole(source: Input, required: Sequence[str], optional: Sequence[str]) -> pl.DataFrame:
    missing = list(required)
    for _, tables in sheets(source, "utf-8"):
        for table in tables:
            if absent := [c for c in required if not any(map(table.has, c.split(" or ")))]:
                missing = min(missing, absent, key=len)
                continue
            schema = dict.fromkeys([*table.columns, FAULT], pl.String)
            frame = pl.concat([pl.DataFrame(schema=schema), *table.frames()], how="diagonal")
            if (broken := frame.drop_nulls(FAULT)).height:
                reason = broken[FAULT][0].split(";")[0]
                raise Problem(
                    f"On line {broken[LINE][0]} {reason}; mend it or save it as UTF-8 CSV."
                )
            labels = {
                column: column if column in (*required, *optional) else label.strip()
                for column, label in zip(table.columns, table.labels, strict=True)
                if label.strip() or frame[column].is_not_null().any()
            }
            names = distinct(labels.values(), blank="")
            return pl.DataFrame(dict(zip(names, map(frame.get_column, labels), strict=True)))
    raise Problem(f"It has no column {' or '.join(missing)}; it needs {', '.join(required)}.")
