"""Gather what readers find in one record at a time into tables of text."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import parse_qs, urlsplit

import polars as pl

from graph.errors import Problem
from graph.formats import entities
from graph.formats.reading import FAULTS, Reading, Tables
from graph.formats.text import FAULT, LINE, RECORD
from graph.formats.times import parse_time

PART_ROWS = 30_000
PART_BYTES = 32 << 20
_SCAN = "_scan"
_MEDIA = {"photo_count": "photo", "video_count": "video", "gif_count": "animated_gif"}


class Broken(ValueError):
    """A reader's reason to reject the record at hand."""


class Rows:
    """`seen` is when the record at hand was collected, if its file says."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.tables: dict[str, list[dict[str, Any]]] = {}
        self.line = self.record = self.numbered = self.rows = self.position = 0
        self.seen: Any = None

    def read(
        self, records: Iterable[tuple[int, Any]], read: Callable[[Any, "Rows"], object]
    ) -> Iterator[Tables]:
        """Apply `read` to each (line, record). A record that is a string says why it is broken."""
        for self.line, record in records:
            self.seen = None
            self.each([record], self._reject if isinstance(record, str) else read)
            position = self.reading.source.position
            if self.rows >= PART_ROWS or position - self.position >= PART_BYTES:
                self.position = position
                yield self._drain()
        yield self._drain()

    def each(self, items: Iterable[Any] | None, read: Callable[[Any, "Rows"], object]) -> None:
        """Make each item a record of its own, so that a broken one does not cost its page."""
        outer = self.record
        for item in items or ():
            self.record = self.numbered = self.numbered + 1
            try:
                read(item, self)
            except Broken as error:
                self._reject(str(error), self)
            except KeyError as error:
                self._reject(f"the field {error} is missing", self)
            except (TypeError, AttributeError, ValueError, IndexError, RecursionError):
                self._reject("a field holds a value of the wrong kind", self)
        self.record = outer

    def add(self, table: str, **row: Any) -> None:
        row[LINE], row[RECORD] = self.line, self.record
        self.tables.setdefault(table, []).append(row)
        self.rows += 1

    def ignore(self, kind: str) -> None:
        self.reading.ignored[kind] += 1

    def crawled(self, at: Any, url: str | None = None) -> None:
        """Note when the record at hand was collected, and the search in its request's address."""
        self.seen, reading = at, self.reading
        if url and not reading.query:
            found = parse_qs(urlsplit(url).query)
            query = (found.get("query") or found.get("q") or [""])[0]
            reading.query = query.encode(errors="replace").decode() or None
        if at:
            try:
                time = parse_time(str(at))
            except Problem:
                raise Broken(f"the time of collection {str(at)[:60]!r} is not a time") from None
            reading.crawled_at = max(time, reading.crawled_at or time)

    def user(self, id: Any, **fields: Any) -> None:
        self.add("users", id=id, observed_at=self.seen, **fields)

    def post(
        self,
        id: Any,
        author_id: Any,
        *,
        tags: Iterable[Any] = (),
        urls: Iterable[Any] = (),
        mentions: Iterable[tuple[Any, Any]] = (),
        media: Sequence[str | None] | None = None,
        scan: bool = False,
        **fields: Any,
    ) -> None:
        """Add a post. `mentions` are (id, handle); `scan` also looks for all three in the text."""
        if media is not None:
            kinds = Counter(media)
            fields |= {column: kinds[kind] for column, kind in _MEDIA.items()}
            fields["media_count"] = len(media)
        fields.setdefault("observed_at", self.seen)
        self.add("tweets", id=id, author_id=author_id, **fields, **{_SCAN: scan or None})
        for tag in filter(None, tags):
            self.add("tags", tweet_id=id, tag=tag)
        for url in filter(None, urls):
            self.add("links", tweet_id=id, url=url, quote_of_id=fields.get("quote_of_id"))
        for user_id, handle in mentions:
            if user_id or handle:
                self.add("mentions", tweet_id=id, user_id=user_id, handle=handle)

    def stub(self, id: Any, author_id: Any) -> None:
        """Note who wrote a post that is only referred to."""
        if id and author_id:
            self.add("tweets", id=id, author_id=author_id)

    def engage(self, user_id: Any, action: str, tweet_id: Any, **more: Any) -> None:
        self.add("engagements", user_id=user_id, action=action, tweet_id=tweet_id, **more)

    def follow(self, follower_id: Any, followed_id: Any, **more: Any) -> None:
        self.add("follows", follower_id=follower_id, followed_id=followed_id, **more)

    def listed(self, user_id: Any, **stated: str) -> None:
        """Add the edge of one user in a list. The options say whose it is, unless `stated` does."""
        whose = stated or vars(self.reading.options)
        before = self.rows
        if other := whose.get("followers_of"):
            self.follow(user_id, other)
        if other := whose.get("following_of"):
            self.follow(other, user_id)
        if other := whose.get("retweeters_of"):
            self.engage(user_id, "retweet", other)
        if other := whose.get("likers_of"):
            self.engage(user_id, "like", other)
        if self.rows == before:
            self.add("users", id=user_id)
            self.reading.notes.add(
                "The file does not say whose list of users it is. For edges, load it again with "
                "--followers-of, --following-of, --retweeters-of or --likers-of and an id."
            )

    @staticmethod
    def _reject(reason: str, rows: "Rows") -> None:
        rows.add(FAULTS, **{FAULT: reason})

    def _drain(self) -> Tables:
        tables = {name: as_text(rows) for name, rows in self.tables.items()}
        self.tables, self.rows = {}, 0
        if "tweets" in tables and {_SCAN, "text"} <= set(tables["tweets"].columns):
            found = entities.find(tables["tweets"].drop_nulls(_SCAN).drop(_SCAN))
            # X's own short links hide whether they lead to the post's media or elsewhere.
            found["links"] = found["links"].filter(~pl.col("url").str.contains("://t\\.co/"))
            for name, frame in found.items():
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
    """A column for every key, or for those in `names` under their new names."""
    names = names or {key: key for keys in dict.fromkeys(map(tuple, rows)) for key in keys}
    return pl.DataFrame(_column(new, [row.get(key) for row in rows]) for key, new in names.items())


def _column(name: str, values: list[Any]) -> pl.Series:
    if name in (LINE, RECORD):
        return pl.Series(name, values, pl.UInt32)
    texts = [value if value is None or type(value) is str else _number(value) for value in values]
    try:
        column = pl.Series(name, texts, pl.String)
    except UnicodeEncodeError:  # X cuts texts in the middle of a surrogate pair.
        whole = (
            t and t.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for t in texts
        )
        column = pl.Series(name, whole, pl.String)
    column = column.str.strip_chars()
    if name in ("text", "description", "name", "location", "tag"):
        column = column.str.normalize("NFC")
    return column if name == "description" else column.set(column == "", None)


def _number(value: Any) -> str | None:
    """pandas writes NaN for a missing value."""
    return str(value) if isinstance(value, int | float) and value == value else None
