"""Split delimited text into rows, so that a broken row costs only itself."""

import csv
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence

import polars as pl
lazy import numpy as np

from graph.ingest.formats import text
from graph.ingest.formats.text import FAULT, LINE

SEPARATORS = ",;\t|"
# A quote that is still open after this many lines was never closed.
MAX_ROW_LINES = 2000

csv.field_size_limit(text.MAX_RECORD)


def sample(head: str, separator: str) -> list[list[str]]:
    """The cells of each of a file's first lines."""
    lines = text.first_lines(head)
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def frames(
    blocks: Iterable[bytes],
    separator: str,
    columns: Sequence[str],
    header_line: int,
    text_columns: Sequence[int],
) -> Iterator[pl.DataFrame]:
    """The rows after `header_line` as text, with LINE and FAULT.

    `text_columns` are the positions of the columns whose values may hold a line break.
    """
    splitter, unskipped = _Splitter(separator, columns, text_columns, header_line + 1), header_line
    for block in blocks:
        *skipped, block = block.split(b"\n", unskipped)
        unskipped -= len(skipped)
        if not block:
            continue
        wide = _beyond_ascii(block)
        if not unicodedata.is_normalized("NFC", wide):
            block = "\n".join(unicodedata.normalize("NFC", n) for n in _lines(block)).encode()
            block += b"\n"
        yield splitter.feed(block, has_losses=bool(text.loss_reason(wide)))
    if splitter.pending:
        yield splitter.finish()


def _beyond_ascii(block: bytes) -> str:
    """The block's characters that are not ASCII, each after the one that it may combine with."""
    if block.isascii():
        return ""
    codes = np.frombuffer(block, np.uint8)
    is_wide = codes > 127
    return text.decoded(codes[:-1][is_wide[:-1] | is_wide[1:]].tobytes())


def _lines(block: bytes) -> list[str]:
    return text.decoded(block).split("\n")[:-1]


def _row_ends(data: bytes, separator: str, width: int) -> tuple[np.ndarray, int] | None:
    """How many lines precede each row and the last one's end, and the offset of that end.

    `data` starts with a line end. It gives None unless all its whole rows are well-formed.
    """
    codes = np.frombuffer(data, np.uint8)
    quotes, breaks, marks = (np.flatnonzero(codes == ord(sign)) for sign in ('"', "\n", separator))
    quotes_before = quotes.searchsorted(breaks)
    ends = np.flatnonzero(quotes_before % 2 == 0)
    if len(ends) < 2 or len(breaks) - ends[-1] > MAX_ROW_LINES:
        return None
    # A doubled quote counts as one that closes and one that opens.
    opening, closing = quotes[: quotes_before[ends[-1]]].reshape(-1, 2).T
    neighbours = codes[np.concatenate([opening - 1, closing + 1])].tobytes()
    quoted_marks = np.append(0, marks.searchsorted(closing) - marks.searchsorted(opening)).cumsum()
    separators = marks.searchsorted(breaks[ends]) - quoted_marks[quotes_before[ends] // 2]
    if neighbours.strip(f'"\n{separator}'.encode()) or (np.diff(separators) != width - 1).any():
        return None
    return ends, int(breaks[ends[-1]]) + 1


class _Splitter:
    """Reads a block with Polars if it is well-formed, and else row by row.

    `pending` has the lines from number `line` on, of a row that the next block may complete.
    """

    def __init__(
        self, separator: str, columns: Sequence[str], text_columns: Sequence[int], line: int
    ) -> None:
        self.separator, self.columns, self.text_columns = separator, columns, text_columns
        self.pending: list[str] = []
        self.line = line

    def feed(self, block: bytes, has_losses: bool) -> pl.DataFrame:
        # Polars would take a leading BOM, or bytes like those of zlib, for its own.
        start = "\n".join(["", *self.pending, ""])
        data, width = start.encode() + block, len(self.columns)
        is_plain = width > 1 and not (has_losses or text.loss_reason(start))
        if not is_plain or not (regular := _row_ends(data, self.separator, width)):
            self.pending += _lines(block)
            return self._rows(final=False)
        ends, size = regular
        frame = pl.read_csv(
            data[:size],
            skip_lines=1,
            has_header=False,
            separator=self.separator,
            schema=dict.fromkeys(self.columns, pl.String),
        )
        frame.insert_column(0, pl.Series(LINE, ends[:-1] + self.line, pl.UInt32))
        self.pending, self.line = _lines(data[size:]), self.line + int(ends[-1])
        return frame.with_columns(pl.lit(None, pl.String).alias(FAULT))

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
