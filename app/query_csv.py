"""A query's rows as CSV, for the command and the download alike."""

import csv
import json
from typing import Any, TextIO

from app.cli.spreadsheet import inert


def write_csv(out: TextIO, columns: list[str], rows: list[list[Any]]) -> None:
    csv.writer(out).writerows([inert(cell_text(v)) for v in row] for row in (columns, *rows))


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
