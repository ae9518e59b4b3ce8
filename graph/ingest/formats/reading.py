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
    edges: Literal["follows", "followed-by", "mutual"] | None = None
    compliance: Literal["posts", "users"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str = "utf-8"
    trust_ids: bool = False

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

    def __post_init__(self) -> None:
        dates = self.options.dates
        self.time_parser = TimeParser(None if dates is None else dates == "day-first")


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
