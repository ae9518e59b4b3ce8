"""Recognise a file by its content and read it as checked batches."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import FEATURE_PREFIX, Batch
from graph.ingest.formats import cells, entities, handles, plugin_formats, tabular, text
from graph.ingest.formats.inputs import DoubtfulFile, Input
from graph.ingest.formats.posts import names
from graph.ingest.formats.readers import formats, own_tables, posts
from graph.ingest.formats.reading import (
    FAULTS,
    Options,
    Reading,
    TableFormat,
    Tables,
    TextFormat,
    UnknownFormat,
)
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import FAULT, LINE, RECORD
from graph.ingest.formats.times import AmbiguousDate

REJECTS = pl.Schema({LINE: pl.UInt32, RECORD: pl.UInt32, FAULT: pl.String})
_TOTAL = r"(?i)^(grand )?(totals?|sum):?$"
# An X archive holds thousands of images and videos, which are slow to try as text.
_MEDIA = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|\0...ftyp", re.DOTALL)
# Formats below this rank read a tool's columns as that tool means them, whatever `--column` says.
_FIRST_PLAIN_RANK = 5
# What `--column` can name, with the usual fields of posts first.
FIELDS = tuple(
    dict.fromkeys(
        [
            *(*names.POST_FIELDS, *names.ROW_FIELDS, "reply_to_id", "quote_of_id", "retweet_of_id"),
            *(c for table in own_tables.LAYOUTS.values() for c in table.required + table.optional),
            *("source", "target", "weight"),
        ]
    )
)
_UNKNOWN = "It is in no known format; `flockgraph load --help` lists them."


@dataclass
class Part:
    """A piece of a file: the rows of its sound `records`, and REJECTS rows for broken ones."""

    batch: Batch
    records: int
    rejects: pl.DataFrame


def parts(reading: Reading) -> Iterator[Part]:
    """Read a file that is not an archive. Each row keeps its LINE and RECORD."""
    if not reading.source.head:
        raise UnknownFormat("It is empty; export it again.")
    if _MEDIA.match(reading.source.head):
        raise UnknownFormat("It is an image or a video, not data.")
    for field in reading.options.columns:
        if field not in (*FIELDS, *names.NAMES) and not field.startswith(FEATURE_PREFIX):
            raise Problem(f"--column knows no field {field!r}; it takes {', '.join(FIELDS)}.")
    try:
        for tables, from_table in _tables(reading):
            if from_table and "tweets" not in tables:
                tables = handles.as_ids(tables, without_sign=reading.options.handles)
            reject_rounded = (
                from_table or reading.has_numeric_ids
            ) and not reading.options.trust_ids
            yield _checked(tables, reading, reject_rounded)
    except AmbiguousDate as error:
        raise Problem(
            f"The date {error.value!r} could be day or month first; "
            "add --dates day-first or --dates month-first."
        ) from error


def from_records(records: Iterable[Any], read: Callable[[Any, Rows], object]) -> Part:
    """Read a collector's JSON records with `read`, as a file's are. LINE counts them from 1."""
    reading = Reading(Input("", io.BytesIO, size=0, max_bytes=0), Options())
    checked = [
        _checked(tables, reading, reject_rounded=False)
        for tables in Rows(reading).read(enumerate(records, 1), read)
    ]
    return Part(
        Batch.concat(part.batch for part in checked),
        sum(part.records for part in checked),
        pl.concat(part.rejects for part in checked),
    )


def _tables(reading: Reading) -> Iterator[tuple[Tables, bool]]:
    """Yield the file's tables, each with whether a spreadsheet may have rounded its ids."""
    if (by_plugin := plugin_formats.read(reading)) is not None:
        yield from ((tables, False) for tables in by_plugin)
        return
    source, options = reading.source, reading.options
    head = "" if tabular.is_binary(source) else text.head(source, options.encoding)

    def by_text(certain: bool) -> TextFormat | None:
        forms = (form for form in formats(TextFormat) if (form.rank < 0) == certain)
        return next((form for form in forms if form.matches(head, options)), None)

    form = by_text(certain=True)
    misses: dict[str, list[Table]] = {}
    for sheet, candidates in () if form else tabular.sheets(source, options.encoding):
        candidates = _with_chosen_columns(candidates, reading, is_only_sheet=not sheet)
        if match := _recognise(candidates):
            yield from ((tables, True) for tables in _read_table(*match, reading))
        else:
            misses[sheet] = candidates
    near_misses = {sheet: own_tables.near_miss(tables) for sheet, tables in misses.items()}
    all_candidates = [table for tables in misses.values() for table in tables]
    if reading.formats:
        for sheet, miss in near_misses.items():
            reading.notes.add(f"The sheet {sheet!r} is skipped. {miss or _UNKNOWN}")
    elif any(not table.sample and _known(table) > 3 for table in all_candidates):
        raise DoubtfulFile("It has a header but no rows; check the export.")
    elif miss := next(filter(None, near_misses.values()), None):
        raise DoubtfulFile(miss + _advice(all_candidates, reading))
    elif form := form or by_text(certain=False):
        reading.formats.update(filter(None, [form.name]))
        yield from ((tables, form.rank > 0) for tables in form.read(reading))
    elif lost := text.loss_reason(head.partition("\n")[0]):
        raise UnknownFormat(f"It is in no known format, or {lost}.")
    else:
        raise UnknownFormat(_UNKNOWN + _advice(all_candidates, reading))


def _with_chosen_columns(tables: list[Table], reading: Reading, is_only_sheet: bool) -> list[Table]:
    """The headers that have the columns named by `--column`, or else all as they are."""
    if not (chosen := reading.options.columns):
        return tables
    labels = [label for label in chosen.values() if label]
    if twice := [label for label in labels if labels.count(label) > 1]:
        raise Problem(f"--column gives {twice[0]!r} two fields; choose one.")

    def lacking(table: Table) -> list[str]:
        return [label for label in labels if table.place(label) is None]

    if having := [replace(table, chosen=chosen) for table in tables if not lacking(table)]:
        return having
    if tables and is_only_sheet and reading.source.named:
        absent = min(map(lacking, tables), key=len)[0]
        raise Problem(f"It has no column {absent!r}.{_advice(tables, reading)}")
    return tables


def _known(table: Table) -> int:
    return sum(names.squashed(label) in names.KNOWN for label in table.labels)


def _advice(tables: list[Table], reading: Reading) -> str:
    """The columns of the likeliest header, and how to load them; empty if it is no table."""

    def is_header(table: Table) -> bool:
        return len(table.labels) > 1 and any(len(row) == len(table.labels) for row in table.sample)

    if not (table := max(filter(is_header, tables), key=_known, default=None)):
        return ""
    reading.show(table)
    mapping, _ = posts.mapping_of(table)
    return f" {mapping.advice()}"


def _recognise(candidates: list[Table]) -> tuple[TableFormat, Table] | None:
    for table in candidates:
        for form in formats(TableFormat):
            if (form.rank >= _FIRST_PLAIN_RANK or not table.chosen) and form.matches(table):
                return form, table
    return None


def _read_table(form: TableFormat, table: Table, reading: Reading) -> Iterator[Tables]:
    reading.formats.update(filter(None, [form.name]))
    if form.rank >= _FIRST_PLAIN_RANK:
        reading.show(table)
    broken: list[pl.DataFrame] = []
    ids = [name for name in table.columns if name in ("id", "source") or name.endswith("_id")]
    totals = [
        pl.when(pl.col(name).str.contains(_TOTAL)).then(pl.lit("the row is a total, not a record"))
        for name in ids[:1]
    ]

    def sound_rows() -> Iterator[pl.DataFrame]:
        for frame in _ahead(table.frames()):
            frame = frame.with_columns(pl.coalesce(FAULT, *totals))
            broken.append(frame.select(LINE, FAULT).drop_nulls())
            yield tabular.without_markers(frame.filter(pl.col(FAULT).is_null()))

    for tables in form.read(table, sound_rows(), reading):
        faults = [*broken, *([tables[FAULTS]] if FAULTS in tables else [])]
        yield tables | ({FAULTS: pl.concat(faults, how="diagonal")} if faults else {})
        broken.clear()


def _ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Split each next frame on another core, while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = pool.submit(next, frames, None)
            yield frame


def _checked(tables: Tables, reading: Reading, reject_rounded: bool) -> Part:
    """Parse the tables' cells, and move every record with a FAULT to the rejects."""
    checked = {
        name: (
            frame if name == FAULTS else cells.typed(name, frame, reading, reject_rounded)
        ).with_columns(pl.coalesce(f"^{RECORD}$", LINE).alias(RECORD))
        for name, frame in tables.items()
        if frame.height
    }
    faults = (frame.select(REJECTS.names()).drop_nulls(FAULT) for frame in checked.values())
    rejects = pl.concat([pl.DataFrame(schema=REJECTS), *faults])
    rejects = rejects.unique(RECORD, keep="first", maintain_order=True).sort(RECORD)
    checked.pop(FAULTS, None)
    sound = ~pl.col(RECORD).is_in(rejects[RECORD].implode())
    checked = {name: frame.drop(FAULT).filter(sound) for name, frame in checked.items()}
    if "links" in checked and "domain" not in checked["links"].columns:
        checked["links"] = entities.expand(checked["links"])
    numbers = [pl.Series(dtype=pl.UInt32), *(frame[RECORD] for frame in checked.values())]
    return Part(Batch(checked), pl.concat(numbers).n_unique(), rejects)
