"""Count broken records and list them in a CSV file."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import polars as pl

from graph.ingest.formats.text import FAULT, LINE, RECORD
from graph.ingest.load.summary import FileSummary, Reject, Summary

KEPT_IN_SUMMARY = 100


class Rejects(ExitStack):
    """`target` names the CSV file, and is called at the first reject."""

    def __init__(self, summary: Summary, target: Callable[[], Path] | None) -> None:
        super().__init__()
        self.summary, self.target = summary, target
        self.stream: IO[bytes] | None = None

    def add(self, file: FileSummary, rejects: pl.DataFrame) -> None:
        if rejects.is_empty():
            return
        file.rejected += rejects.height
        rows = rejects.select(file=pl.lit(file.path), line=LINE, record=RECORD, reason=FAULT)
        listed = rows.head(KEPT_IN_SUMMARY - len(self.summary.rejects))
        self.summary.rejects += cast(list[Reject], listed.to_dicts())
        if self.target is None:
            return
        first = self.stream is None
        if self.stream is None:
            path = self.target()
            self.stream = self.enter_context(path.open("wb"))
            self.summary.rejects_file = str(path)
        # A spreadsheet would run a name that starts like a formula.
        rows = rows.with_columns(pl.col("file").str.replace(r"^([=+@-])", "./${1}"))
        self.stream.write(rows.write_csv(include_header=first).encode())
