"""Split delimited text into rows, so that a broken row costs only itself."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl

from graph.ingest.formats import text
from graph.ingest.formats.text import FAULT, LINE

SEPARATORS = ",;\t|"
# A quote that is still open after this many lines was never closed.
MAX_ROW_LINES = 2000
# With more columns, the pattern that checks a block would be too large to compile.
_MAX_FAST_COLUMNS = 300

csv.field_size_limit(text.MAX_RECORD)


def sample(head: str, separator: str) -> list[list[str]]:
    """The cells of each of a file's first lines."""
    lines = text.first_lines(head)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def frames(
    blocks: Iterable[tuple[int, str]],
    separator: str,
    columns: Sequence[str],
    header_line: int,
    text_columns: Sequence[int],
) -> Iterator[pl.DataFrame]:
    """The rows after `header_line` as text, with LINE and FAULT.

    `text_columns` are the positions of the columns whose values may hold a line break.
    """
    splitter = _Splitter(separator, columns, text_columns)
    for first, block in blocks:
        if first <= header_line:
            *skipped, block = (block + "\n").split("\n", header_line - first + 1)
            first, block = first + len(skipped), block.removesuffix("\n")
        block = unicodedata.normalize("NFC", block)
        if splitter.pending:
            first, block = first - len(splitter.pending), "\n".join([*splitter.pending, block])
        if regular := _regular_rows(block, separator, columns):
            frame, splitter.pending = regular
            splitter.line = first + block.count("\n") + 1 - len(splitter.pending)
            yield frame.with_columns(pl.col(LINE) + first, pl.lit(None, pl.String).alias(FAULT))
        else:
            yield splitter.feed(first, block.split("\n"))
    if splitter.pending:
        yield splitter.finish()


def _regular_rows(
    block: str, separator: str, columns: Sequence[str]
) -> tuple[pl.DataFrame, list[str]] | None:
    """The block as Polars reads it, with LINE from 0, if all its rows are well-formed; else None.

    With the rows come the lines of a last one whose quote is still open.
    """
    if not 1 < len(columns) <= _MAX_FAST_COLUMNS or text.loss_reason(block):
        return None
    data = block.encode()
    lines = pl.Series([data]).cast(pl.String).str.split("\n").explode()
    ends = (lines.str.count_matches('"', literal=True).cum_sum() % 2 == 0).arg_true()
    if ends.is_empty() or len(lines) - ends[-1] > MAX_ROW_LINES:
        return None
    rest = lines[ends[-1] + 1 :].to_list()
    data = data[: len(data) - sum(len(line.encode()) + 1 for line in rest)] + b"\n"
    mark = re.escape(separator)
    cell = f'(?:[^"\\n{mark}]*|"(?:[^"]|"")*")'
    rows = f"^(?:{cell}(?:{mark}{cell}){{{len(columns) - 1}}}\\n)*$"
    if not pl.Series([data]).cast(pl.String).str.contains(rows).item():
        return None
    frame = pl.read_csv(
        # Polars would take a leading BOM, or bytes like those of zlib, for its own.
        b"\n" + data,
        skip_lines=1,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(columns, pl.String),
    )
    return frame.insert_column(0, (ends + 1).shift(fill_value=0).alias(LINE)), rest


class _Splitter:
    """Reads irregular lines row by row. `pending` is a row that the next block may complete."""

    def __init__(self, separator: str, columns: Sequence[str], text_columns: Sequence[int]) -> None:
        self.separator, self.columns, self.text_columns = separator, columns, text_columns
        self.pending: list[str] = []
        self.line = 0

    def feed(self, first: int, lines: list[str]) -> pl.DataFrame:
        self.line, self.pending = first, lines
        return self._rows(final=False)

    def finish(self) -> pl.DataFrame:
        return self._rows(final=True)

    def _rows(self, *, final: bool) -> pl.DataFrame:
        lines, at, width = self.pending, 0, len(self.columns)
        rows: list[Sequence[str | None]] = []
        numbers, faults = [], []
        while at < len(lines):
            if not lines[at].strip() or lines[at].startswith("```"):
                at += 1
                continue
            cells, end = self._row(at)
            if end > len(lines) and not final:
                break
            if cells is not None and not any(cells):
                at += 1
                continue
            if cells is not None and len(cells) >= width and not "".join(cells[width:]).strip():
                fault = text.loss_reason("".join(lines[at:end]))
            else:
                fault, end = text.loss_reason(lines[at]) or _width_fault(cells, width), at + 1
            rows.append([None] * width if fault or cells is None else cells[:width])
            numbers.append(self.line + at)
            faults.append(fault)
            at = end
        self.pending, self.line = lines[at:], self.line + at
        frame = pl.DataFrame(rows, dict.fromkeys(self.columns, pl.String), orient="row")
        return frame.with_columns(
            pl.Series(LINE, numbers, pl.UInt32), pl.Series(FAULT, faults, pl.String)
        )

    def _row(self, at: int) -> tuple[list[str] | None, int]:
        """The cells from line `at`, and the line after them: past the end if more may come."""
        cells, end = self._cells(at)
        # A short row that stops inside a text goes on in the next lines, if that makes it whole.
        joined, width = cells, len(self.columns)
        while joined and len(joined) < width and len(joined) - 1 in self.text_columns:
            if end >= len(self.pending):
                return cells, end + 1
            more, end = self._cells(end)
            if more is None or end - at > MAX_ROW_LINES or len(more) >= width:
                return cells, end
            joined = [*joined[:-1], f"{joined[-1]}\n{more[0]}", *more[1:]]
        return (joined if joined and len(joined) == width else cells), end

    def _cells(self, at: int) -> tuple[list[str] | None, int]:
        """The cells of the row at line `at`, or None for an open quote; and the line after it."""
        lines, width = self.pending, len(self.columns)
        if '"' not in lines[at]:
            return lines[at].split(self.separator), at + 1
        cells, end = self._quoted(at, str)
        if len(cells or ()) != width and any('\\"' in line for line in lines[at:end]):
            escaped, after = self._quoted(at, _without_escapes)
            if len(escaped or ()) == width or (
                escaped is None and after > end and after > len(lines)
            ):
                return escaped, after
        if cells is not None or lines[at].count('"') % 2:
            return cells, end
        # Paired quotes with text after them, as in: "Great," he said
        loose = csv.reader([lines[at]], delimiter=self.separator, skipinitialspace=True)
        return next(loose), at + 1

    def _quoted(self, at: int, rewrite: Callable[[str], str]) -> tuple[list[str] | None, int]:
        lines = self.pending
        ahead = (rewrite(lines[n]) + "\n" for n in range(at, min(at + MAX_ROW_LINES, len(lines))))
        reader = csv.reader(ahead, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            return next(reader), at + reader.line_num
        except csv.Error:
            return None, at + reader.line_num + 1


def _without_escapes(line: str) -> str:
    """MySQL and R's write.table put a backslash before a quote, where CSV doubles it."""
    return "\\".join(piece.replace('\\"', '""') for piece in line.split("\\\\"))


def _width_fault(cells: list[str] | None, width: int) -> str:
    if cells is None:
        return "a quote in the row is never closed"
    return f"the row has {len(cells)} of the header's {width} fields"
