"""flockgraph's own five tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import FEATURE_PREFIX, SCHEMAS, TWEET_COUNTS
from graph.ingest.formats import cells, entities
from graph.ingest.formats.inputs import DoubtfulFile, Input
from graph.ingest.formats.reading import JsonFormat, Reading, TableFormat, Tables
from graph.ingest.formats.rows import BrokenRecord, Rows, as_text
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import FAULT, LINE

# Other usual names for an optional column, which would otherwise be lost.
_AT = dict.fromkeys(("created_at", "timestamp", "time", "date", "datetime"), "at")
# Columns that a table of anything may have, and words in the name of a file of users.
_GENERIC = {"id", "name", "description", "url", "location", "created_at"}
_USER_FILES = ("user", "account", "profile", "node")


@dataclass(frozen=True)
class Layout:
    """One of the five tables. `aliases` maps other usual names to its columns."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)

    def matches(self, table: Table) -> bool:
        if not table.has(*self.required):
            return False
        if self.name != "users":
            return True
        # `id` alone is also in every other table that lacks a column, and in many a title.
        known = self.names(table).keys() - {"id", "created_at", "observed_at"}
        others = {c for layout in LAYOUTS.values() for c in layout.required + layout.optional}
        foreign = (others | {"tweet_id", "full_text"}).difference(SCHEMAS["users"])
        if not known:
            return not table.titled and foreign.isdisjoint(table.columns)
        return {"text", "full_text", "action"}.isdisjoint(table.columns)

    def names(self, table: Table) -> dict[str, str]:
        """The table's columns that are read, with the names that they are read under."""
        names = {
            column: column
            for column in table.columns
            if column in self.required + self.optional
            or (self.name == "users" and column.startswith(FEATURE_PREFIX))
        }
        for alias, column in self.aliases.items():
            if table.has(alias) and column not in names.values():
                names[alias] = column
        return names

    def frame(self, rows: list[dict[str, Any]]) -> pl.DataFrame:
        """This table's columns of JSON objects, as text."""
        table = _header(tuple(dict.fromkeys(key for row in rows for key in row)))
        if message := self.missing_columns(table):
            raise Problem(message)
        return as_text(rows, self.keys(table))

    def keys(self, table: Table) -> dict[str, str]:
        """As `names`, but keyed by each column's label as it was typed."""
        names = self.names(table)
        return {k: names[c] for k, c in zip(table.labels, table.columns, strict=True) if c in names}

    def missing_columns(self, table: Table) -> str | None:
        """A message that names the required columns that the table lacks; None if it has all."""
        if lacking := " or ".join(column for column in self.required if not table.has(column)):
            needed = ", ".join(self.required)
            return f"It has no column {lacking}; the {self.name} table needs {needed}."
        return None

    def require_likely_users(self, table: Table, source: Input) -> None:
        """Refuse to take a folder's table of, say, products for users because it has an `id`."""
        if source.named or any(word in source.name.lower() for word in _USER_FILES):
            return
        if self.names(table).keys() <= _GENERIC and self._unused(table):
            raise DoubtfulFile(
                "Little but its id suggests users; if it holds users, load it by name."
            )

    def _unused(self, table: Table) -> list[str]:
        names = self.names(table)
        return [c for c in table.columns if c not in names and not c.startswith("#")]

    def read(
        self, table: Table, frames: Iterator[pl.DataFrame], reading: Reading
    ) -> Iterator[Tables]:
        self.require_likely_users(table, reading.source)
        names = self.names(table)
        if twice := [column for column in names if table.has(f"{column}#2")]:
            raise Problem(f"It has two columns called {twice[0]}; remove or rename one.")
        if unused := self._unused(table):
            reading.notes.add(f"Columns not loaded: {', '.join(unused[:20])}.")
        for frame in frames:
            frame = frame.select(LINE, FAULT, **{new: pl.col(old) for old, new in names.items()})
            faults = (cells.missing(name) for name in self.required if frame[name].has_nulls())
            frame = frame.with_columns(pl.coalesce(FAULT, *faults))
            yield _tweets(frame) if self.name == "tweets" else {self.name: frame}


def _tweets(frame: pl.DataFrame) -> Tables:
    frame = frame.with_columns(collected=pl.lit(True))
    return {"tweets": frame} | (entities.find(frame) if "text" in frame.columns else {})


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("engagements", ("user_id", "tweet_id", "action"), ("at",), _AT),
        Layout("follows", ("follower_id", "followed_id"), ("at",), _AT),
        Layout(
            "tweets",
            ("id", "author_id"),
            (
                *("created_at", "text", "lang", "reply_to_id", "quote_of_id", "observed_at"),
                *("client", *TWEET_COUNTS),
            ),
            {"full_text": "text", "language": "lang"}
            | dict.fromkeys(("timestamp", "time", "date", "datetime"), "created_at"),
        ),
        Layout("labels", ("user_id", "label"), ("split", "group")),
        Layout(
            "users",
            ("id",),
            tuple(SCHEMAS["users"]),
            {
                "username": "screen_name",
                "friends_count": "following_count",
                "tweet_count": "statuses_count",
                "favorites_count": "favourites_count",
            },
        ),
    )
}


def near_miss(tables: list[Table]) -> str | None:
    """A message on what the header lacks that is nearest to one of the five; None if none is."""
    best, message = 0.0, None
    for table in tables:
        for layout in LAYOUTS.values():
            present = sum(map(table.has, layout.required))
            known = layout.names(table).keys() - {"id"}
            score = 1.25 * len(known) + present - (len(layout.required) - present) / 2
            distinctive = len(known) > 1 or known & {*layout.required, "text", "screen_name"}
            if distinctive and score > best and (missing := layout.missing_columns(table)):
                best, message = score, missing
    return message


def _header(keys: tuple[str, ...]) -> Table:
    """A JSON object's keys as a header; `titled`, so that a lone `id` is not taken for a user."""
    return Table(list(keys), [], lambda columns: iter(()), titled=True)


@lru_cache(maxsize=256)
def _json_layout(keys: tuple[str, ...]) -> tuple[Layout, dict[str, str]] | None:
    """The table that a JSON object with these keys is a row of, and each key's column."""
    table = _header(keys)
    return next(
        ((layout, layout.keys(table)) for layout in LAYOUTS.values() if layout.matches(table)), None
    )


def _is_json_row(name: str, record: dict[str, Any]) -> bool:
    match = _json_layout(tuple(record))
    return match is not None and match[0].name == name


def _read_json_row(record: dict[str, Any], rows: Rows) -> None:
    layout, names = _json_layout(tuple(record))  # type: ignore[misc]
    if rows.record_count == 1:
        layout.require_likely_users(_header(tuple(record)), rows.reading.source)
    row = {column: record[key] for key, column in names.items()}
    if lacking := [column for column in layout.required if row[column] in (None, "")]:
        raise BrokenRecord(f"{lacking[0]} is missing")
    if layout.name == "tweets":
        rows.post(row["id"], row["author_id"], row | {"collected": True})
    else:
        rows.add(layout.name, **row)


FORMATS = [
    form
    for name, layout in LAYOUTS.items()
    # The users table needs only `id`, so every other format with such a column goes first.
    for rank in [9 if name == "users" else 5]
    for form in (
        TableFormat(f"{name} table", layout.matches, layout.read, rank),
        JsonFormat(f"{name} table", partial(_is_json_row, name), _read_json_row, rank + 5),
    )
]
