"""Tables as people save them, as columns of text: delimited, workbooks, Parquet and R files."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
import python_calamine

from graph.core.errors import Problem, TooLarge
from graph.ingest.batch import filled
from graph.ingest.formats import delimited, r_data, text
from graph.ingest.formats.inputs import Damaged, DoubtfulFile, Input
from graph.ingest.formats.text import FAULT, LINE

# How far down a header may be, below titles and export details.
MAX_TITLE_ROWS = 30
MAX_COLUMNS = 16_384
CHUNK_ROWS = 50_000
_MAX_GATHERED = 8
_PROSE = re.compile(r"(^|[._])(text|description|name|location|content|body|tweet)$")
# This much-used set of posts has no header.
_SENTIMENT140 = re.compile(r'("?)[024]\1,\1\d+\1,\1\w{3} \w{3} [\d :]+ (PDT|UTC) \d{4}\1,')
_MISSING = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "NaT", "<NA>", "\\N"]


@dataclass
class Table:
    """A row taken as the header: its `labels` as typed, and their `key`s as `columns`.

    `sample` has the first rows below it, and `rows(columns)` reads them all. It is `titled` if
    other rows are above it. `chosen` gives the label of the column that the user wants as each
    field, or an empty one for none; that column is then called after its field.
    """

    labels: list[str]
    sample: list[list[str]]
    rows: Callable[[Sequence[str]], Iterator[pl.DataFrame]]
    titled: bool = False
    chosen: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # R turns the spaces of a header into dots. Beside underscores, a dot marks a level.
        dot = "." if any("_" in label for label in self.labels) else " "
        self.columns = distinct(key(label.replace(".", dot)) for label in self.labels)
        places = {self.place(label): name for name, label in self.chosen.items() if label}
        self.columns = [
            places.get(at, f"{name}_" if name in self.chosen else name)
            for at, name in enumerate(self.columns)
        ]

    @classmethod
    def of(cls, cells: pl.DataFrame) -> Table:
        """A frame of text as a table."""

        def rows(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
            renamed = cells.rename(dict(zip(cells.columns, columns, strict=True)))
            for first in range(0, cells.height, CHUNK_ROWS):
                yield _numbered(renamed.slice(first, CHUNK_ROWS), first + 1)

        sample = cells.head(MAX_TITLE_ROWS).fill_null("").rows()
        return cls(cells.columns, list(map(list, sample)), rows)

    def place(self, label: str) -> int | None:
        """The position of the column with this label, however either was typed."""
        if label in self.labels:
            return self.labels.index(label)
        return next((at for at, own in enumerate(self.labels) if key(own) == key(label)), None)

    @cached_property
    def head(self) -> pl.DataFrame:
        """The first sound rows, up to some thousands."""
        with closing(self.frames()) as frames:
            sound = (without_markers(frame.filter(pl.col(FAULT).is_null())) for frame in frames)
            empty = _numbered(pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String)), 1)
            return next((frame for frame in islice(sound, 3) if frame.height), empty)

    def require_single(self, columns: Iterable[str]) -> None:
        if twice := [column for column in columns if self.has(f"{column}#2")]:
            raise Problem(f"It has two columns called {twice[0]}; remove or rename one.")

    def has(self, *columns: str) -> bool:
        return set(columns) <= set(self.columns)

    def values(self, column: str) -> list[str]:
        """The column's first few values."""
        at = self.columns.index(column)
        return [row[at].strip() for row in self.sample if len(row) > at and row[at].strip()]

    def frames(self) -> Generator[pl.DataFrame]:
        """Trimmed cells, null if empty, with LINE and FAULT. Blank rows and repeated headers go."""
        if len(self.columns) > MAX_COLUMNS:
            raise TooLarge(
                f"It has over {MAX_COLUMNS:,} columns; remove those that are not needed."
            )
        repeated = pl.all_horizontal(
            pl.col(name).eq_missing(label.strip() or None)
            for name, label in zip(self.columns, self.labels, strict=True)
        )
        blank = pl.all_horizontal(pl.all().exclude(LINE).is_null())
        for frame in _gathered(self.rows(self.columns)):
            cells = pl.col(
                [column.name for column in filled(frame) if column.name not in (LINE, FAULT)]
            )
            frame = frame.with_columns(cells.str.strip_chars(" \t\n\r\0\xa0\u3000\ufeff"))
            yield frame.with_columns(pl.when(cells != "").then(cells)).filter(~(blank | repeated))


def _gathered(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join frames of few rows, as each step costs time of its own. The first comes at once."""
    yield from islice(frames, 1)
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting.append(frame.select(waiting[0].columns) if waiting else frame)
        if sum(map(len, waiting)) >= CHUNK_ROWS or len(waiting) == _MAX_GATHERED:
            yield pl.concat(waiting, rechunk=True)
            waiting = []
    if waiting:
        yield pl.concat(waiting, rechunk=True)


def key(label: str) -> str:
    """A column's name however it was typed: `User ID` and `userId` are `user_id`."""
    label = unicodedata.normalize("NFKC", label).strip()
    if "_" not in label:
        label = re.sub("(?<=[a-z])(?=[A-Z])", "_", label)
    # Polars reads `*` and `^…$` as patterns.
    return re.sub(r"[\s*^-]+", "_", label.lower()).strip("_")


def without_markers(frame: pl.DataFrame) -> pl.DataFrame:
    """Null the words that R, pandas and databases write for a missing value."""
    names = [column.name for column in filled(frame) if not column.name.startswith("_")]
    prose = pl.col([name for name in names if _PROSE.search(name)])
    others = pl.col([name for name in names if not _PROSE.search(name) and name != "label"])
    # `None` is a usual class, as of a post that takes no side.
    label = pl.col([name for name in names if name == "label"])
    return frame.with_columns(
        pl.when(prose != "NA").then(prose),
        pl.when(~others.is_in(_MISSING)).then(others),
        pl.when(~label.is_in(_MISSING) | (label == "None")).then(label),
    )


def is_binary(source: Input) -> bool:
    return source.head.startswith((b"PAR1", *r_data.MAGIC)) or source.is_workbook


def sheets(source: Input, encoding: str) -> Iterator[tuple[str, list[Table]]]:
    """Each sheet's name, if the file has several, and its possible headers from the top down."""
    if source.head.startswith(b"PAR1"):
        with source.local() as path:
            yield "", [_parquet(path)]
    elif source.head.startswith(r_data.MAGIC):
        yield from ((name, [Table.of(frame)]) for name, frame in r_data.frames(source))
    elif source.is_workbook:
        yield from _workbook(source)
    else:
        yield "", _delimited(source, encoding)


def distinct(names: Iterable[str], blank: str = "#") -> list[str]:
    """The names, with `blank` for an empty one and `#2`, `#3`… after repeats."""
    seen: Counter[str] = Counter()
    unique = []
    for name in (name or blank for name in names):
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def _headers(rows: Sequence[list[str]]) -> Iterator[tuple[int, list[str], list[list[str]], bool]]:
    """Each possible header: its line, its cells, the rows below, and whether any is above."""
    filled = [(line, row) for line, row in enumerate(rows, 1) if "".join(row).strip()]
    for place, (line, row) in enumerate(filled[:MAX_TITLE_ROWS]):
        yield line, row, [below for _, below in filled[place + 1 :]], place > 0


def _delimited(source: Input, encoding: str) -> list[Table]:
    def rows(separator: str, line: int, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        text_columns = [at for at, name in enumerate(columns) if _PROSE.search(name)]
        return delimited.frames(
            text.blocks(source, encoding), separator, columns, line, text_columns
        )

    head = text.head(source, encoding)
    if _SENTIMENT140.match(head):
        labels = ["sentiment", "tweet_id", "date", "query", "screen_name", "text"]
        return [Table(labels, [], partial(rows, ",", 0))]
    candidates = []
    # R's write.table puts spaces between quoted names. Elsewhere they would split a title.
    for separator in delimited.SEPARATORS + " " * bool(re.match(r'"[^"]*" "', head)):
        for line, labels, below, titled in _headers(delimited.sample(head, separator)):
            if len(labels) == 1 and separator != ",":
                continue
            # R's write.table gives the row names no heading.
            if below and all(len(row) == len(labels) + 1 and row[-1] for row in below):
                labels = ["", *labels] if below[0][0] == "1" else labels
            candidates.append((line, Table(labels, below, partial(rows, separator, line), titled)))
    return [
        table for _, table in sorted(candidates, key=lambda pair: (pair[0], -len(pair[1].labels)))
    ]


def _workbook(source: Input) -> Iterator[tuple[str, list[Table]]]:
    def rows(sheet: Any, line: int, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        remaining = islice(_cells(sheet), line, None)
        while chunk := list(islice(remaining, CHUNK_ROWS)):
            frame = pl.DataFrame(chunk, dict.fromkeys(columns, pl.String), orient="row")
            yield _numbered(frame, line + 1)
            line += len(chunk)

    with source.local() as path, path.open("rb") as stream:
        # A Word or Writer document starts with the same bytes.
        with _unreadable("workbook", python_calamine.CalamineError, DoubtfulFile):
            book = python_calamine.load_workbook(stream)
        for name in book.sheet_names:
            with _unreadable("workbook", python_calamine.CalamineError):
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.height:
                headers = _headers(list(islice(_cells(sheet), 2 * MAX_TITLE_ROWS)))
                yield (
                    name if len(book.sheet_names) > 1 else "",
                    [Table(h, below, partial(rows, sheet, n), t) for n, h, below, t in headers],
                )


def _cells(sheet: Any) -> Iterator[list[str]]:
    """Each row as text. A number too long to be exact keeps its exponent, to show that."""
    for row in sheet.iter_rows():
        yield [
            f"{cell:.15g}" if isinstance(cell, float) else unicodedata.normalize("NFC", str(cell))
            for cell in row
        ]


def _parquet(path: Path) -> Table:
    def rows(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        line = 1
        with _unreadable("Parquet file", pl.exceptions.PolarsError):
            for frame in scan.collect_batches(chunk_size=CHUNK_ROWS):
                yield _numbered(pl.DataFrame(map(_as_text, frame), list(columns)), line)
                line += frame.height

    with _unreadable("Parquet file", pl.exceptions.PolarsError):
        scan = pl.scan_parquet(path, glob=False)
        first = pl.DataFrame(map(_as_text, scan.head(MAX_TITLE_ROWS).collect()))
    return Table(first.columns, [list(row) for row in first.fill_null("").rows()], rows)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Binary:
        return column.map_elements(lambda cell: cell.decode(errors="replace"), pl.String)
    if column.dtype.is_nested():
        cells = (None if c is None else json.dumps(c, default=str) for c in column.to_list())
        return pl.Series(column.name, cells, pl.String)
    return column.dt.to_string() if column.dtype == pl.Duration else column.cast(pl.String)


def _numbered(frame: pl.DataFrame, first: int) -> pl.DataFrame:
    return frame.with_row_index(LINE, first).with_columns(pl.lit(None, pl.String).alias(FAULT))


@contextmanager
def _unreadable(
    kind: str, failure: type[Exception], problem: type[Problem] = Damaged
) -> Iterator[None]:
    try:
        yield
    except (failure, pl.exceptions.PanicException) as error:
        raise problem(f"The {kind} is damaged or locked; save it again.") from error
