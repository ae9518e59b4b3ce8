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
# Latin letters, punctuation and emoji, which no normalisation changes.
_ALWAYS_COMPOSED = r"\x00-\u02ff\u2002-\u206f\p{Emoji}\ufe0f"

csv.field_size_limit(text.MAX_RECORD)


def sample(head: str, separator: str) -> list[list[str]]:
    """The cells of each of a file's first lines."""
    lines = text.first_lines(head)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def frames(
    blocks: Iterable[tuple[int, pl.Series]],
    separator: str,
    columns: Sequence[str],
    header_line: int,
    text_columns: Sequence[int],
) -> Iterator[pl.DataFrame]:
    """The rows after `header_line` as text, with LINE and FAULT.

    `text_columns` are the positions of the columns whose values may hold a line break.
    """
    splitter = _Splitter(separator, columns, text_columns)
    for first, lines in blocks:
        if first <= header_line:
            first, lines = header_line + 1, lines.slice(header_line + 1 - first)
        if lines.is_empty():
            continue
        lines = pl.concat([pl.Series(splitter.pending, dtype=pl.String), _normalised(lines)])
        first -= len(splitter.pending)
        if regular := _regular_rows(lines, first, separator, columns):
            frame, splitter.line, splitter.pending = regular
            yield frame
        else:
            yield splitter.feed(first, lines.to_list())
    if splitter.pending:
        yield splitter.finish()


def _normalised(lines: pl.Series) -> pl.Series:
    """The lines in Unicode's composed form. Only those that may change are given to Python."""
    wide = (lines.str.len_bytes() != lines.str.len_chars()).arg_true()
    doubtful = wide.filter(lines.gather(wide).str.contains(f"[^{_ALWAYS_COMPOSED}]"))
    normal = [unicodedata.normalize("NFC", line) for line in lines.gather(doubtful).to_list()]
    return lines.scatter(doubtful, normal) if normal else lines


def _regular_rows(
    lines: pl.Series, first: int, separator: str, columns: Sequence[str]
) -> tuple[pl.DataFrame, int, list[str]] | None:
    """The lines from number `first` as Polars reads them, if all rows are well-formed; else None.

    With the rows come the number of the line after them, and the lines of a row that is still open.
    """
    if not 1 < len(columns) <= _MAX_FAST_COLUMNS or text.has_losses(lines):
        return None
    ends = (lines.str.count_matches('"', literal=True).cum_sum() % 2 == 0).arg_true() + 1
    if ends.is_empty() or len(lines) - ends[-1] > MAX_ROW_LINES:
        return None
    rows = lines.head(ends[-1]).str.join("\n")
    mark = re.escape(separator)
    cell = f'(?:[^"\\n{mark}]*|"(?:[^"]|"")*")'
    row = f"{cell}(?:{mark}{cell}){{{len(columns) - 1}}}"
    if not rows.str.contains(f"^{row}(?:\\n{row})*$").item():
        return None
    frame = pl.read_csv(
        # Polars would take a leading BOM, or bytes like those of zlib, for its own.
        b"".join((b"\n", rows.cast(pl.Binary).item(), b"\n")),
        skip_lines=1,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(columns, pl.String),
    )
    starts = (ends.shift(fill_value=0) + first).alias(LINE)
    frame = frame.insert_column(0, starts).with_columns(pl.lit(None, pl.String).alias(FAULT))
    return frame, first + ends[-1], lines.slice(ends[-1]).to_list()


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
