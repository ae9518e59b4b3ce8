"""The three kinds of format that a reader can declare, and the state that it reads with."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats.inputs import Input
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.times import TimeParser

# Frames by the name of their table in `graph.ingest.batch.SCHEMAS`. Values may still be text.
# Every row has the LINE it came from and, where a line holds several records, its RECORD. A row
# with a FAULT rejects its record; FAULTS holds such rows where a record gave no other.
Tables = dict[str, pl.DataFrame]
FAULTS = "faults"
# In place of a field, for a column that is kept as the user's own.
OWN = "own"
PREVIEW_ROWS = 5


type Edges = Literal[
    "follows", "followed-by", "mutual", "retweets", "replies", "mentions", "quotes"
]


class UnknownFormat(Problem):
    """The file is of no known format. Inside a folder or archive, it is only skipped."""


@dataclass(frozen=True)
class Options:
    """The options of `load`: what a file cannot say about itself."""

    followers_of: str | None = None
    following_of: str | None = None
    retweeters_of: str | None = None
    likers_of: str | None = None
    owner: str | None = None
    label: Literal["bot", "human"] | None = None
    task: str | None = None
    coder: str | None = None
    edges: Edges | None = None
    compliance: Literal["posts", "users"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str = "utf-8"
    trust_ids: bool = False
    handles: bool = False
    # The name of the column that holds each of these fields; empty for none.
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def names_a_list(self) -> bool:
        return any((self.followers_of, self.following_of, self.retweeters_of, self.likers_of))


@dataclass
class Reading:
    """One pass over one file, with the formats, notes and provenance seen so far."""

    source: Input
    options: Options
    formats: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    # Sound records that hold nothing for the graph, by what they are.
    ignored: Counter[str] = field(default_factory=Counter)
    is_list: bool = False
    # Ids that are JSON numbers may have passed through JavaScript.
    has_numeric_ids: bool = False
    query: str | None = None
    crawled_at: datetime | None = None
    # When Jetstream last sent an account's records again; see its reader.
    syncs: dict[int, int] = field(default_factory=dict)
    # The field that each column became, by its label: OWN, or None if it is not loaded.
    columns: dict[str, str | None] = field(default_factory=dict)
    # The labels of the columns that hold nothing.
    empty: set[str] = field(default_factory=set)
    # The first rows of a table, as text under their labels.
    preview: list[dict[str, str | None]] = field(default_factory=list)
    # For each field, how many of its cells were unreadable, and what was wrong with the first.
    spoilt: Counter[str] = field(default_factory=Counter)
    first_spoilt: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        dates = self.options.dates
        self.time_parser = TimeParser(None if dates is None else dates == "day-first")

    def spoil(self, name: str, cells: pl.DataFrame, complaint: str) -> None:
        """Note that these cells of an optional field, each a line and a value, are left empty."""
        if cells.height:
            line, value = cells.row(0)
            self.spoilt[name] += cells.n_unique()
            self.first_spoilt.setdefault(name, f"on line {line}, {value[:60]!r} {complaint}")

    def show(self, table: Table) -> None:
        """Keep the columns and first rows of the file's first table, for its summary."""
        if not self.columns:
            labels = {
                c: label for c, label in zip(table.columns, table.labels, strict=True) if label
            }
            self.columns = dict.fromkeys(labels.values())
            rows = table.head.head(PREVIEW_ROWS).select(pl.col(list(labels)).str.head(200))
            self.preview = [dict(zip(labels.values(), row, strict=True)) for row in rows.rows()]


@dataclass(frozen=True)
class TableFormat:
    """A table known by its header. Of two that match, the one with the lower `rank` reads it."""

    name: str
    matches: Callable[[Table], bool]
    read: Callable[[Table, Iterator[pl.DataFrame], Reading], Iterator[Tables]]
    rank: int = 0


@dataclass(frozen=True)
class TextFormat:
    """A file known by the text that it starts with.

    One with a negative `rank` is tried before any table; the others only where no header is known.
    """

    name: str
    matches: Callable[[str, Options], bool]
    read: Callable[[Reading], Iterator[Tables]]
    rank: int = 0


@dataclass(frozen=True)
class JsonFormat:
    """A JSON object known by its keys. `read` adds what it holds to a `rows.Rows`.

    `skim` may decode a long line faster, by leaving out what `read` ignores. For a line of any
    other kind it returns None or raises ValueError.
    """

    name: str
    matches: Callable[[dict[str, Any]], bool]
    read: Callable[[dict[str, Any], Any], None]
    rank: int = 0
    skim: Callable[[str], dict[str, Any] | None] | None = None
