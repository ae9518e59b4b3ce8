"""JSON in any layout. Each record goes to the JsonFormat that knows it, so a file may mix them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import polars as pl

from graph.ingest.formats import text
from graph.ingest.formats.inputs import DoubtfulFile
from graph.ingest.formats.posts.mapping import Mapping
from graph.ingest.formats.readers import formats, posts
from graph.ingest.formats.reading import (
    FAULTS,
    JsonFormat,
    Options,
    Reading,
    Tables,
    TextFormat,
    UnknownFormat,
)
from graph.ingest.formats.records import Records, is_json
from graph.ingest.formats.rows import BrokenRecord, Rows
from graph.ingest.formats.text import FAULT, LINE, RECORD

# A file is given up once this many of its first records are broken or of no known format.
MAX_UNKNOWN_RECORDS = 200
_FIRST_TABLE_RANK = 10
_UNKNOWN = "the record is in no known format"


def matches(head: str, options: Options) -> bool:
    return is_json(head)


def read(reading: Reading) -> Iterator[Tables]:
    skimmers = [form.skim for form in formats(JsonFormat) if form.skim]
    chunks = text.chunks(reading.source, reading.options.encoding)
    return read_records(iter(Records(chunks, skimmers)), reading)


def read_records(records: Iterator[tuple[int, Any]], reading: Reading) -> Iterator[Tables]:
    """Each record comes with its line. One that is a string says why it is broken."""
    if chosen := reading.options.columns:
        records = ((line, _renamed(record, chosen)) for line, record in records)
    first: list[tuple[int, Any]] = []
    keys: list[str] = []
    for line, record in islice(records, MAX_UNKNOWN_RECORDS):
        known = isinstance(record, dict) and _format(record)
        if isinstance(record, dict) and not keys:
            keys = list(record)
        first.append((line, record if known or isinstance(record, str) else _UNKNOWN))
        if known:
            parts = Rows(reading).read(chain(first, records), _read_record)
            return (_with_posts(tables, reading) for tables in parts)
    if not first:
        raise UnknownFormat("It holds no records; export it again.")
    line, reason = first[0]
    advice = f" {Mapping({key: key for key in keys}, {}).advice()}" if keys else ""
    raise UnknownFormat(
        f"On line {line}, {reason}; `flockgraph load --help` lists the formats.{advice}"
    )


class _Renamed(dict[str, Any]):
    """A record whose keys the user has chosen, which makes it the row of a table."""


def _renamed(record: Any, chosen: dict[str, str]) -> Any:
    """The record with each chosen key, or path of keys, under the name of its field."""
    if not isinstance(record, dict):
        return record
    values = {}
    for field, path in chosen.items():
        value: Any = record
        for key in [path] if path in record else path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        values[field] = value
    if all(value is None for value in values.values()) and any(chosen.values()):
        return record
    rest = {key: value for key, value in record.items() if key not in chosen.values()}
    return _Renamed(rest | values)


def _with_posts(tables: Tables, reading: Reading) -> Tables:
    """Read the records that waited to be read as one table of posts."""
    if (waiting := tables.pop(posts.WAITING, None)) is None:
        return tables
    try:
        more = posts.read_records(waiting, reading)
    except DoubtfulFile:
        if not reading.formats:
            raise
        more = {FAULTS: waiting.select(LINE, RECORD, pl.lit(_UNKNOWN).alias(FAULT))}
    for name, frame in more.items():
        if name in tables:  # The others' cells are still text.
            texts = frame.with_columns(pl.exclude(LINE, RECORD).cast(pl.String))
            frame = pl.concat([tables[name], texts], how="diagonal")
        tables[name] = frame
    return tables


def _format(record: dict[str, Any]) -> JsonFormat | None:
    forms = formats(JsonFormat)
    if type(record) is _Renamed:
        forms = [form for form in forms if form.rank >= _FIRST_TABLE_RANK]
    return next((form for form in forms if form.matches(record)), None)


def _read_record(record: dict[str, Any], rows: Rows) -> None:
    if not (form := _format(record)):
        raise BrokenRecord(_UNKNOWN)
    rows.reading.formats.update(filter(None, [form.name]))
    form.read(record, rows)


FORMATS = [TextFormat("", matches, read, rank=-1)]
