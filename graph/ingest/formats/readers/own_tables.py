"""flockgraph's own five tables. `posts` reads the one of tweets."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import FEATURE_PREFIX, OWN_PREFIX, SCHEMAS
from graph.ingest.formats import cells
from graph.ingest.formats.inputs import DoubtfulFile
from graph.ingest.formats.posts.mapping import TWEETS_TABLE, has_text, is_post_id
from graph.ingest.formats.posts.names import FOREIGN_NAME, squashed
from graph.ingest.formats.posts.snowflakes import are_post_ids
from graph.ingest.formats.reading import OWN, JsonFormat, Reading, TableFormat, Tables
from graph.ingest.formats.rows import BrokenRecord, Rows, as_text
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import FAULT, LINE

# Other usual names for an optional column, which would otherwise be lost.
_AT = dict.fromkeys(("created_at", "timestamp", "time", "date", "datetime"), "at")
_OF_LABELS = ("task", "split", "group", "coder", "labelled_at")
_CODER = {"annotator": "coder", "rater": "coder", "labeled_at": "labelled_at"}
# Columns that a table of anything may have, and words in the name of a file of users.
_GENERIC = {"id", "name", "description", "url", "location", "created_at"}
_CLUTTER = re.compile(r"^profile_|^entities|^status\b|^unnamed|[./]|_urls?$")
_USER_FILES = ("user", "account", "profile", "node", "people")
# Columns beside which an `id` is not a user's, and those that say so unless there is a profile.
_NOT_OF_USERS = {"action", "user_id", "author_id", "vertex", "caption", "conversation_id"}
_OF_POSTS = {"tweet_id", "retweet_count", "retweets", "reply_count", "title", "comment", "hashtags"}


@dataclass(frozen=True)
class Layout:
    """One of the five tables. `aliases` maps other usual names to its columns."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    aliases: dict[str, str] = field(default_factory=dict)

    def matches(self, table: Table) -> bool:
        if self.name == "users" and table.chosen.get("screen_name") and not table.has("id"):
            return not has_text(table.labels)
        if self._lacking(table):
            return False
        if self.name != "users":
            return True
        if "id" in table.chosen:
            return not has_text(table.labels)
        # `id` alone is also in every other table that lacks a column, and in many a title.
        known = self.names(table).keys() - {"id", "created_at", "observed_at"}
        others = {c for layout in LAYOUTS.values() for c in layout.required + layout.optional}
        if not known:
            foreign = (others | {"tweet_id"}).difference(SCHEMAS["users"])
            if table.titled or not foreign.isdisjoint(table.columns):
                return False
        is_profile = bool(known - _GENERIC - {"screen_name", "username", "verified"})
        return not (
            has_text(table.labels)
            or (self._repeats_handles(table) and not is_profile)  # A set may mask its handles.
            or _NOT_OF_USERS.intersection(table.columns)
            or (_OF_POSTS.intersection(table.columns) and not is_profile)
            or any(FOREIGN_NAME.search(squashed(label)) for label in table.labels)
        )

    def required_of(self, columns: Container[str]) -> tuple[str, ...]:
        """The columns that a table with these needs. A label is of a post, or else of a user."""
        is_of_posts = self.name == "labels" and "tweet_id" in columns
        return ("label",) if is_of_posts else self.required

    def _lacking(self, table: Table) -> list[str]:
        return [column for column in self.required_of(table.columns) if not table.has(column)]

    def _repeats_handles(self, table: Table) -> bool:
        """Whether many ids share a handle, as those of posts do."""
        columns = {new: old for old, new in self.names(table).items()}
        if "screen_name" not in columns:
            return False
        handles, ids = (table.values(columns[name]) for name in ("screen_name", "id"))
        return len(handles) == len(ids) > 4 and len(set(handles)) < 0.7 * len(set(ids))

    def names(self, table: Table) -> dict[str, str]:
        """The table's columns that are read, with the names that they are read under."""
        names = {
            column: column
            for column in table.columns
            if column in self.required + self.optional
            or (self.name == "users" and column.startswith(FEATURE_PREFIX))
        }
        if self.name == "users" and table.has("id_str") and "id" not in table.chosen:
            names = {"id_str": "id"} | {old: new for old, new in names.items() if new != "id"}
        for alias, column in self.aliases.items():
            if table.has(alias) and column not in (*names.values(), *table.chosen):
                names[alias] = column
        return names

    def own_columns(self, table: Table) -> dict[str, str]:
        """The other columns of a table of users, with the names that they travel under."""
        unread = self._unused(table) if self.name == "users" else []
        return {c: OWN_PREFIX + c for c in unread if c != "id" and not _CLUTTER.search(c)}

    def frame(self, rows: list[dict[str, Any]]) -> pl.DataFrame:
        """JSON objects as this table, in text."""
        table = _header(tuple(dict.fromkeys(key for row in rows for key in row)))
        if message := self.missing_columns(table):
            raise Problem(message)
        if self.name in ("users", "tweets"):
            return as_text(rows, dict(zip(table.labels, table.columns, strict=True)))
        return as_text(rows, self.keys(table))

    def keys(self, table: Table) -> dict[str, str]:
        """The name that each column is loaded under, by its label as it was typed."""
        names = self.names(table) | self.own_columns(table)
        return {k: names[c] for k, c in zip(table.labels, table.columns, strict=True) if c in names}

    def missing_columns(self, table: Table) -> str | None:
        """A message that names the required columns that the table lacks; None if it has all."""
        if lacking := " or ".join(self._lacking(table)):
            needed = ", ".join(self.required)
            return f"It has no column {lacking}; the {self.name} table needs {needed}."
        return None

    def require_likely_users(self, table: Table, reading: Reading) -> None:
        """Refuse to take a table of, say, products or posts for users because it has an `id`."""
        chosen = reading.options.columns
        if self.name == "users" and is_post_id(chosen.get("id", "")):
            raise Problem(f"{chosen['id']!r} names posts; add --column author_id=NAME.")
        is_called_so = any(word in reading.source.name.lower() for word in _USER_FILES)
        if self.name != "users" or chosen or is_called_so:
            return
        names = set(self.names(table).values())
        is_other = self._unused(table) or names == {"id", "url"} or are_post_ids(table.values("id"))
        if names <= _GENERIC and is_other:
            raise DoubtfulFile(
                "Little but its id suggests users. "
                f"Its columns are {', '.join(table.labels[:30])}; "
                "if its rows are users, add --column id=id."
            )

    def _unused(self, table: Table) -> list[str]:
        names = self.names(table)
        return [c for c in table.columns if c not in names and not c.startswith("#")]

    def read(
        self, table: Table, frames: Iterator[pl.DataFrame], reading: Reading
    ) -> Iterator[Tables]:
        self.require_likely_users(table, reading)
        names = self.names(table) | self.own_columns(table)
        table.require_single(self.names(table))
        reading.columns |= {
            label: OWN if name.startswith(OWN_PREFIX) else name
            for label, name in self.keys(table).items()
        }
        for frame in frames:
            frame = frame.select(LINE, FAULT, **{new: pl.col(old) for old, new in names.items()})
            if self.name == "users" and "id" not in frame:
                handle = pl.col("screen_name").str.strip_prefix("@")
                frame = frame.with_columns(handle, id="@" + handle.str.to_lowercase())
            required = self.required_of(frame.columns)
            faults = (cells.missing(name) for name in required if frame[name].has_nulls())
            yield {self.name: frame.with_columns(pl.coalesce(FAULT, *faults))}


LAYOUTS = {
    layout.name: layout
    for layout in (
        Layout("engagements", ("user_id", "tweet_id", "action"), ("at",), _AT),
        Layout("follows", ("follower_id", "followed_id"), ("at",), _AT),
        Layout("tweets", ("id", "author_id"), TWEETS_TABLE),
        Layout("labels", ("user_id", "label"), ("tweet_id", *_OF_LABELS), _CODER),
        Layout(
            "users",
            ("id",),
            tuple(SCHEMAS["users"]),
            {
                "username": "screen_name",
                "friends_count": "following_count",
                "tweet_count": "statuses_count",
                "favorites_count": "favourites_count",
                "followers": "followers_count",
                "following": "following_count",
                "displayname": "name",
                "raw_description": "description",
                "bio": "description",
                "created": "created_at",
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
        layout.require_likely_users(_header(tuple(record)), rows.reading)
    row = {column: record[key] for key, column in names.items()}
    if lacking := [column for column in layout.required_of(row) if row.get(column) in (None, "")]:
        raise BrokenRecord(f"{lacking[0]} is missing")
    rows.add(layout.name, **row)


# A table of posts, at rank 6, may have labels too, and nearly any table has an `id`.
_RANKS = {"engagements": 5, "follows": 5, "labels": 7, "users": 9}
FORMATS = [
    form
    for name, rank in _RANKS.items()
    for form in (
        TableFormat(f"{name} table", LAYOUTS[name].matches, LAYOUTS[name].read, rank),
        JsonFormat(f"{name} table", partial(_is_json_row, name), _read_json_row, rank + 5),
    )
]
