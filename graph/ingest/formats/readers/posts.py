"""Tables and JSON records of posts: our own tweets table, and those of scrapers and other tools."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from graph.ingest.formats.inputs import DoubtfulFile
from graph.ingest.formats.posts import nested
from graph.ingest.formats.posts.mapping import Mapping, has_text
from graph.ingest.formats.posts.names import KNOWN, squashed
from graph.ingest.formats.posts.tables import Chunk
from graph.ingest.formats.reading import OWN, JsonFormat, Reading, TableFormat, Tables
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import LINE, RECORD

# Where JSON records wait, flattened, until there are enough for `read_records`.
WAITING = "posts"
_WRAPPERS = ("data", "tweets", "posts", "results", "items")


def mapping_of(table: Table) -> tuple[Mapping, pl.DataFrame]:
    """The fields that the table's first rows show, and those rows."""
    mapping = Mapping(dict(zip(table.columns, table.labels, strict=True)), table.chosen)
    return mapping, _mapped(table.head, mapping)


def matches(table: Table) -> bool:
    if sum(squashed(label) in KNOWN for label in table.labels) + len(table.chosen) < 2:
        return False
    mapping, head = mapping_of(table)
    return mapping.shows_posts(head)


def read(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    mapping, _ = mapping_of(table)
    table.require_single(mapping.fields.keys() & {"id", "author_id"} if mapping.is_own else ())
    _require_author(mapping, reading)
    for frame in frames:
        yield Chunk(_mapped(frame, mapping), mapping, reading).tables()
    _describe(mapping, reading)


def is_record(record: dict[str, Any]) -> bool:
    return _is_post(record) or _wrapped(record) is not None


def add_record(record: dict[str, Any], rows: Rows) -> None:
    if _is_post(record):
        rows.add(WAITING, **nested.flattened(record))
    else:
        rows.each(_wrapped(record), lambda post, rows: rows.add(WAITING, **nested.flattened(post)))


def read_records(records: pl.DataFrame, reading: Reading) -> Tables:
    """The tables of flattened records. Those that show no sign of being posts are refused."""
    table = Table.of(records.drop(LINE, RECORD))
    rows = records.rename(dict(zip(table.labels, table.columns, strict=True)))
    mapping = Mapping(dict(zip(table.columns, table.labels, strict=True)), reading.options.columns)
    rows = _mapped(rows, mapping)
    reading.show(table)
    if not mapping.shows_posts(rows):
        raise DoubtfulFile(f"Nothing shows that it is from X or Bluesky. {mapping.advice()}")
    _require_author(mapping, reading)
    _describe(mapping, reading)
    return Chunk(rows, mapping, reading).tables()


def _mapped(rows: pl.DataFrame, mapping: Mapping) -> pl.DataFrame:
    rows = nested.unnested(rows)
    added = (name for name in rows.columns if name not in mapping.labels and name[0] != "_")
    mapping.labels |= {name: name for name in added}
    mapping.extend(rows)
    return rows


def _require_author(mapping: Mapping, reading: Reading) -> None:
    if not (mapping.has_author or reading.options.owner):
        raise DoubtfulFile(
            f"No column names the posts' authors. {mapping.advice()} "
            "If one account wrote them all, add --owner @HANDLE or --owner ID."
        )


def _describe(mapping: Mapping, reading: Reading) -> None:
    reading.formats.add(mapping.format)
    became = dict.fromkeys(mapping.own_columns(), OWN)
    became |= {column: field for field, column in mapping.fields.items()}
    reading.columns |= {mapping.labels[column]: field for column, field in became.items()}
    reading.empty |= {label for c, label in mapping.labels.items() if c not in mapping.filled}


def _is_post(record: dict[str, Any]) -> bool:
    texts = (key for key, value in record.items() if isinstance(value, str | None))
    return ("id" in record and "author_id" in record) or has_text(texts)


def _wrapped(record: dict[str, Any]) -> list[Any] | None:
    for posts in map(record.get, _WRAPPERS):
        if isinstance(posts, list) and posts and isinstance(posts[0], dict) and _is_post(posts[0]):
            return posts
    return None


# Their formats are named after the tool, once it is known.
FORMATS = [TableFormat("", matches, read, rank=6), JsonFormat("", is_record, add_record, rank=11)]
