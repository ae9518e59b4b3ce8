"""JSON in any layout. Each record goes to the JsonFormat that knows it, so a file may mix them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from graph.ingest.formats import text
from graph.ingest.formats.readers import formats
from graph.ingest.formats.reading import (
    JsonFormat,
    Options,
    Reading,
    Tables,
    TextFormat,
    UnknownFormat,
)
from graph.ingest.formats.records import Records, is_json
from graph.ingest.formats.rows import BrokenRecord, Rows

# A file is given up once this many of its first records are broken or of no known format.
MAX_UNKNOWN_RECORDS = 200
_UNKNOWN = "the record is in no known format"


def matches(head: str, options: Options) -> bool:
    return is_json(head)


def read(reading: Reading) -> Iterator[Tables]:
    skimmers = [form.skim for form in formats(JsonFormat) if form.skim]
    records = iter(Records(text.chunks(reading.source, reading.options.encoding), skimmers))
    first: list[tuple[int, Any]] = []
    for line, record in islice(records, MAX_UNKNOWN_RECORDS):
        known = isinstance(record, dict) and _format(record)
        first.append((line, record if known or isinstance(record, str) else _UNKNOWN))
        if known:
            return Rows(reading).read(chain(first, records), _read_record)
    if not first:
        raise UnknownFormat("It holds no records; export it again.")
    line, reason = first[0]
    raise UnknownFormat(f"On line {line}, {reason}; `flockgraph load --help` lists the formats.")


def _format(record: dict[str, Any]) -> JsonFormat | None:
    return next((form for form in formats(JsonFormat) if form.matches(record)), None)


def _read_record(record: dict[str, Any], rows: Rows) -> None:
    if not (form := _format(record)):
        raise BrokenRecord(_UNKNOWN)
    rows.reading.formats.add(form.name)
    form.read(record, rows)


FORMATS = [TextFormat("", matches, read, rank=-1)]
