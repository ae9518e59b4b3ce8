"""Gather the rows that readers make, one record at a time, into tables of text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any
from unicodedata import normalize
from urllib.parse import parse_qs, urlsplit

import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats import entities
from graph.ingest.formats.reading import FAULTS, Reading, Tables
from graph.ingest.formats.text import FAULT, LINE, RECORD
from graph.ingest.formats.times import parse_time

PART_ROWS = 60_000
PART_BYTES = 64 << 20
_SCAN = "_scan"
_IDS = ("id", "tweet_id", "user_id", "follower_id")
_PLAIN: dict[type, Any] = {str: pl.String, int: pl.Int64, bool: pl.Boolean}


@dataclass(slots=True)
class Entities:
    """A post's entities; `mentions` are (id, handle). With `scan`, its text is searched as well."""

    tags: list[Any]
    urls: list[Any]
    mentions: list[tuple[Any, Any]]
    scan: bool = False


FROM_TEXT = Entities([], [], [], scan=True)


class BrokenRecord(ValueError):
    """Rejects the current record, with a reader's reason."""


class Rows:
    """The rows read so far. `observed_at` is when the current record was collected, if known."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.line = self.record = self.record_count = self.rows = self.position = 0
        self.observed_at: Any = None

    def read(
        self, records: Iterable[tuple[int, Any]], read: Callable[[Any, Rows], object]
    ) -> Iterator[Tables]:
        """Apply `read` to each (line, record). A record that is a string says why it is broken."""
        for self.line, record in records:
            self.observed_at = None
            self.each([record], self._reject if isinstance(record, str) else read)
            position = self.reading.source.position
            if self.rows >= PART_ROWS or position - self.position >= PART_BYTES:
                self.position = position
                yield self._drain()
        yield self._drain()

    def each(self, items: Iterable[Any] | None, read: Callable[[Any, Rows], object]) -> None:
        """Make each item a record of its own, so that a broken one does not cost its page."""
        outer = self.record
        for item in items or ():
            self.record = self.record_count = self.record_count + 1
            try:
                read(item, self)
            except BrokenRecord as error:
                self._reject(str(error), self)
            except KeyError as error:
                self._reject(f"the field {error} is missing", self)
            except TypeError, AttributeError, ValueError, IndexError, RecursionError:
                self._reject("a field holds a value of the wrong kind", self)
        self.record = outer

    def add(self, table: str, /, **row: Any) -> None:
        self._append(table, row)

    def _append(self, table: str, row: dict[str, Any]) -> None:
        row[LINE] = self.line
        row[RECORD] = self.record
        self.tables[table].append(row)
        self.rows += 1

    def ignore(self, kind: str) -> None:
        self.reading.ignored[kind] += 1

    def set_crawl_time(self, at: Any, url: str | None = None) -> None:
        """Note when the current record was collected, and the search query in its `url`."""
        self.observed_at, reading = at, self.reading
        if url and not reading.query:
            parameters = parse_qs(urlsplit(url).query)
            query = (parameters.get("query") or parameters.get("q") or [""])[0]
            reading.query = query.encode(errors="replace").decode() or None
        if at:
            # An unreadable time is reported with the cells that it dates.
            with suppress(Problem):
                time = parse_time(str(at))
                reading.crawled_at = max(time, reading.crawled_at or time)

    def user(self, id: Any, **row: Any) -> None:
        row["id"] = id
        row["observed_at"] = self.observed_at
        self._append("users", row)

    def post(
        self,
        id: Any,
        author_id: Any,
        row: dict[str, Any],
        post_entities: Entities = FROM_TEXT,
        media: list[str | None] | None = None,
    ) -> None:
        """Add a post with the other columns in `row`, and the kinds of its media if known."""
        row["id"] = id
        row["author_id"] = author_id
        row.setdefault("observed_at", self.observed_at)
        if media is not None:
            row["media_count"] = len(media)
            row["photo_count"] = media.count("photo")
            row["video_count"] = media.count("video")
            row["gif_count"] = media.count("animated_gif")
        if post_entities.scan:
            row[_SCAN] = "yes"
        self._append("tweets", row)
        for tag in post_entities.tags:
            if tag:
                self._append("tags", {"tweet_id": id, "tag": tag})
        for url in post_entities.urls:
            if url:
                self._append(
                    "links", {"tweet_id": id, "url": url, "quote_of_id": row.get("quote_of_id")}
                )
        for user_id, handle in post_entities.mentions:
            if user_id or handle:
                self._append("mentions", {"tweet_id": id, "user_id": user_id, "handle": handle})

    def stub(self, id: Any, author_id: Any) -> None:
        """Note who wrote a post that is only referred to."""
        if id and author_id:
            self.add("tweets", id=id, author_id=author_id)

    def engage(self, user_id: Any, action: str, tweet_id: Any, **more: Any) -> None:
        self.add("engagements", user_id=user_id, action=action, tweet_id=tweet_id, **more)

    def follow(self, follower_id: Any, followed_id: Any, **more: Any) -> None:
        self.add("follows", follower_id=follower_id, followed_id=followed_id, **more)

    def listed(self, user_id: Any, **stated: str) -> None:
        """Add a listed user's edge. `stated`, or else the options, say whose list it is."""
        owners = stated or vars(self.reading.options)
        before, self.reading.is_list = self.rows, True
        if other := owners.get("followers_of"):
            self.follow(user_id, other)
        if other := owners.get("following_of"):
            self.follow(other, user_id)
        if other := owners.get("retweeters_of"):
            self.engage(user_id, "retweet", other)
        if other := owners.get("likers_of"):
            self.engage(user_id, "like", other)
        if self.rows == before:
            self.add("users", id=user_id)
            self.reading.notes.add(
                "The file does not say whose list of users it is. For edges, load it again with "
                "--followers-of, --following-of, --retweeters-of or --likers-of and an id."
            )

    @staticmethod
    def _reject(reason: str, rows: Rows) -> None:
        rows.add(FAULTS, **{FAULT: reason})

    def _drain(self) -> Tables:
        """Return the rows so far as tables, with the entities found in texts, and start afresh."""
        self.reading.has_numeric_ids |= any(
            type(rows[0].get(key)) is int for rows in self.tables.values() for key in _IDS
        )
        # The platforms have sent negative counts, and "100+", where they did not know.
        counts = pl.col("^.*_count$").str.replace(r"^(-\d+|100\+)$", "-1")
        tables = {name: as_text(rows).with_columns(counts) for name, rows in self.tables.items()}
        self.tables, self.rows = defaultdict(list), 0
        if "tweets" in tables and {_SCAN, "text"} <= set(tables["tweets"].columns):
            in_text = entities.find(tables["tweets"].drop_nulls(_SCAN).drop(_SCAN))
            in_text["links"] = entities.without_short_links(in_text["links"])
            for name, frame in in_text.items():
                tables[name] = pl.concat([tables.get(name, frame.clear()), frame], how="diagonal")
        return tables


def by_row(read: Callable[[dict[str, Any], Rows], object]) -> Callable[..., Iterator[Tables]]:
    """Make the `read` of a TableFormat from a function that takes one row, without empty cells."""

    def read_table(_: object, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
        records = (
            (row[LINE], {name: cell for name, cell in row.items() if cell is not None})
            for frame in frames
            for row in frame.iter_rows(named=True)
        )
        return Rows(reading).read(records, read)

    return read_table


def as_text(rows: list[dict[str, Any]], names: dict[str, str] | None = None) -> pl.DataFrame:
    """Objects as a frame of trimmed text: all keys, or those of `names` under their new names."""
    names = names or {key: key for key in sorted(set().union(*rows))}
    columns: dict[str, list[Any]] = {key: [] for key in names}
    # A few rows at a time stay in the processor's cache.
    for start in range(0, len(rows), 256):
        chunk = rows[start : start + 256]
        for key, values in columns.items():
            values += map(dict.get, chunk, repeat(key))
    frame = pl.DataFrame(_column(new, columns[key]) for key, new in names.items())
    cells = pl.col(pl.String).str.strip_chars()
    filled = pl.col(pl.String).exclude("description").replace("", None)
    return frame.with_columns(cells).with_columns(filled)


def _column(name: str, values: list[Any]) -> pl.Series:
    if name in (LINE, RECORD):
        return pl.Series(name, values, pl.UInt32)
    if values[0] is None and values.count(None) == len(values):
        return pl.Series(name, dtype=pl.String).extend_constant(None, len(values))
    if name in ("text", "description", "name", "location", "tag"):
        # Python skips what is normal already, and Polars does not.
        values = [normalize("NFC", value) if type(value) is str else value for value in values]
    # A column of one plain kind needs no loop in Python.
    if dtype := _PLAIN.get(type(next(value for value in values if value is not None))):
        with suppress(UnicodeEncodeError, OverflowError, TypeError):
            return pl.Series(name, values, dtype).cast(pl.String)
    return pl.Series(name, list(map(_text, values)), pl.String)


def _text(value: Any) -> str | None:
    if isinstance(value, str):  # X cuts texts in the middle of a surrogate pair.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    # pandas writes NaN for a missing value.
    return str(value) if isinstance(value, int | float) and value == value else None
