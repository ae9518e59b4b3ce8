"""Recognise a file by its content and read it as checked batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from graph.batch import Batch
from graph.errors import Problem
from graph.formats import cells, entities, tabular, text
from graph.formats.readers import formats, own_tables
from graph.formats.reading import FAULTS, Reading, TableFormat, Tables, TextFormat, Unknown
from graph.formats.tabular import Table
from graph.formats.text import FAULT, LINE, RECORD
from graph.formats.times import AmbiguousDate

REJECTS = pl.Schema({LINE: pl.UInt32, RECORD: pl.UInt32, FAULT: pl.String})
_UNKNOWN = "It is in no known format; `flockgraph load --help` lists them."


@dataclass
class Part:
    """Some of a file: the rows of its `records` sound records, and a row for each broken one."""

    batch: Batch
    records: int
    rejects: pl.DataFrame


def parts(reading: Reading) -> Iterator[Part]:
    """Read a file that is not an archive. Each row keeps its LINE and RECORD."""
    if not reading.source.head.strip():
        raise Unknown("It is empty; export it again.")
    try:
        for tables, from_table in _tables(reading):
            yield _checked(
                tables, reading, doubt_zeros=from_table and not reading.options.trust_ids
            )
    except AmbiguousDate as error:
        raise Problem(
            f"The date {error.value!r} could be day or month first; "
            "add --dates day-first or --dates month-first."
        ) from error


def _tables(reading: Reading) -> Iterator[tuple[Tables, bool]]:
    source, options = reading.source, reading.options
    misses: dict[str, str | None] = {}
    for sheet, candidates in tabular.sheets(source, options.encoding):
        if found := _recognise(candidates):
            for tables in _read_table(*found, reading):
                yield tables, True
        else:
            misses[sheet] = own_tables.near_miss(candidates)
    if reading.formats:
        reading.notes.update(
            f"Sheet {name!r} is skipped: {why or _UNKNOWN}" for name, why in misses.items()
        )
        return
    head = text.head(source, options.encoding)
    for form in formats(TextFormat):
        if form.matches(head, options):
            reading.formats.add(form.name)
            for tables in form.read(reading):
                yield tables, False
            return
    if miss := next(filter(None, misses.values()), None):
        raise Problem(miss)
    raise Unknown(_UNKNOWN)


def _recognise(candidates: list[Table]) -> tuple[TableFormat, Table] | None:
    for table in candidates:
        for form in formats(TableFormat):
            if form.matches(table):
                return form, table
    return None


def _read_table(form: TableFormat, table: Table, reading: Reading) -> Iterator[Tables]:
    reading.formats.add(form.name)
    broken: list[pl.DataFrame] = []

    def sound_rows() -> Iterator[pl.DataFrame]:
        for frame in table.frames():
            broken.append(frame.select(LINE, FAULT).drop_nulls())
            yield tabular.without_markers(frame.filter(pl.col(FAULT).is_null()))

    for tables in form.read(table, sound_rows(), reading):
        faults = [*broken, *([tables[FAULTS]] if FAULTS in tables else [])]
        yield tables | ({FAULTS: pl.concat(faults, how="diagonal")} if faults else {})
        broken.clear()


def _checked(tables: Tables, reading: Reading, doubt_zeros: bool) -> Part:
    checked = {
        name: (
            frame if name == FAULTS else cells.typed(name, frame, reading.calendar, doubt_zeros)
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
