"""Read times in the spellings that people and programs use. A time without a zone is UTC."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl
from dateutil import parser, tz

from graph.core.errors import Problem
from graph.ingest.batch import TIME

EXAMPLE = "2024-01-31T09:30:00Z"
_ISO = re.compile(r"\d{4}-\d\d-\d\d($|[T ]\d\d:?\d\d(?!\d$))")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Formats that Polars reads at full speed. Its parser also takes a cut-off field, hence the shapes.
_COMMON = (
    (r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$", "%Y-%m-%dT%H:%M:%SZ"),
    (r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$", "%+"),
    (r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$", "%Y-%m-%d %H:%M:%S%.f"),
    (r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?$", "%Y-%m-%dT%H:%M:%S%.f"),
    (r"^\d{4}-\d\d-\d\d$", "%Y-%m-%d"),
    (r"^\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}$", "%a %b %d %H:%M:%S %z %Y"),
    (r"^[0-9]{9,10}$", "%s"),
)
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)(?=$|[T ,])(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?=$|[T ,])(.*)")
_CLOCK = re.compile(r"(?i)$|[T ,]+\d\d?:\d\d(:\d\d([.,]\d+)?)?(?![:\d])[ apmzutcg]*([+-][\d:]+)?$")
# Spreadsheets count days from here. The range is the years 2000 to 2063.
_SERIAL_START, _SERIALS = datetime(1899, 12, 30, tzinfo=UTC), range(36526, 60000)


class AmbiguousDate(Problem):
    def __init__(self, value: str) -> None:
        super().__init__(f"{value!r} could be day or month first; write it like {EXAMPLE}.")
        self.value = value


@dataclass
class TimeParser:
    """Reads one file's times. Any date that can be read only one way sets `day_first`."""

    day_first: bool | None = None

    def read(self, column: pl.Series) -> pl.Series:
        """The column as TIME, with null for what is blank or unreadable."""
        times = pl.repeat(None, len(column), dtype=TIME, eager=True).alias(column.name)
        if column.head(10).str.contains(" PDT ", literal=True).any():  # As in Sentiment140.
            column = column.str.replace(" PDT ", " -0700 ", literal=True)
        for shape, spelling in _COMMON:
            if times.null_count() == column.null_count():
                return times
            if (fits := column.str.contains(shape)).any():
                read = column.str.to_datetime(
                    spelling, time_unit="ms", time_zone="UTC", strict=False, cache=False
                )
                times = read.zip_with(fits.fill_null(False), times)
        rest = column.filter(times.is_null()).drop_nulls().unique(maintain_order=True).to_list()
        if not rest:
            return times
        self._infer_order(rest)
        # Among other small numbers, 45000 is more likely seconds since some start than a date.
        serials = all(int(v) in _SERIALS for v in rest if re.fullmatch(r"[0-9]{1,7}", v))
        strays = times.count() > len(rest)
        parsed = pl.Series(
            [self._parse_value(value, serials, strays) for value in rest], dtype=TIME
        )
        return times.fill_null(column.replace_strict(rest, parsed, default=None))

    def _parse_value(self, value: str, serials: bool, is_stray: bool) -> datetime | None:
        """Parse one value. If it `is_stray` among clear times, ambiguity costs only its row."""
        try:
            return _parse(value, self.day_first, serials)
        except AmbiguousDate:
            if is_stray:
                return None
            raise

    def _infer_order(self, values: list[str]) -> None:
        if self.day_first is None:
            dates = [date for value in values if (date := _YEAR_LAST.match(value))]
            days = sum(int(date[1]) > 12 >= int(date[3]) for date in dates)
            months = sum(int(date[3]) > 12 >= int(date[1]) for date in dates)
            if bool(days) != bool(months):
                self.day_first = bool(days)


def parse_times(column: pl.Series) -> pl.Series:
    """The column as TIME, with null for a blank. Any other value must be a clear time."""
    cells = column.cast(pl.String).str.strip_chars().replace(["", "NA"], None)
    try:
        times = TimeParser().read(cells)
    except AmbiguousDate as error:
        raise Problem(f"In row {(cells == error.value).arg_true()[0] + 1}, {error}") from error
    if len(unread := (times.is_null() & cells.is_not_null()).arg_true()):
        raise Problem(f"In row {unread[0] + 1}, {_unreadable(cells[unread[0]])}")
    return times


def parse_time(text: str) -> datetime:
    """One time, in UTC."""
    if (time := _parse(text.strip(), None, serials=False)) is None:
        raise Problem(_unreadable(text))
    return time


def _unreadable(value: str) -> str:
    return f"{value[:60]!r} is not a clear time; write it like {EXAMPLE}."


def _parse(value: str, day_first: bool | None, serials: bool) -> datetime | None:
    """One time in UTC, or None. With `serials`, a number may count a spreadsheet's days."""
    if len(value) > 80:
        return None
    with suppress(ValueError, OverflowError):
        time = _iso(value) or _from_other_spellings(
            unicodedata.normalize("NFKC", value), day_first, serials
        )
        if time is not None:
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def _iso(value: str) -> datetime | None:
    try:
        return datetime.fromisoformat(value) if _ISO.match(value) else None
    except ValueError:
        return None


def _from_other_spellings(value: str, day_first: bool | None, serials: bool) -> datetime | None:
    if number := re.fullmatch(r"(\d+)(?:[.,](\d+))?L?", value):
        return _from_number(number[1], float(f"0.{number[2] or 0}"), serials)
    if re.fullmatch(r"\d{8}T\d{6}\S*", value):
        return datetime.fromisoformat(value)
    if date := _YEAR_FIRST.fullmatch(value):
        year, month, day, clock = date.groups()
    elif date := _YEAR_LAST.fullmatch(value):
        day, mark, month, year, clock = date.groups()
        if day_first is None and mark != "." and int(day) <= 12 and int(day) != int(month) <= 12:
            raise AmbiguousDate(value)
        if day_first is False or (day_first is None and mark != "." and int(month) > 12):
            day, month = month, day
        year = year.rjust(4, "x").replace("xx", "20")
    else:
        return _from_words(value) if re.search("(?i)[a-z]{3}", value) else None
    clock = re.sub(
        r"^( \d\d?)\.(\d\d)(?:\.(\d\d))?$", lambda m: ":".join(filter(None, m.groups())), clock
    )
    if not _CLOCK.match(clock):
        return None
    iso = f"{year}-{month:0>2}-{day:0>2}"
    datetime.fromisoformat(iso)  # dateutil would swap a month of 13 with the day.
    return _iso(iso + clock) or _from_words(iso + clock)


def _from_number(digits: str, fraction: float, serials: bool) -> datetime | None:
    if len(digits) in (8, 14) and digits.startswith(("19", "20")):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
    if serials and int(digits) in _SERIALS:
        return _SERIAL_START + timedelta(int(digits), round(fraction * 86400))
    # Seconds, milliseconds, microseconds or nanoseconds since 1970.
    if len(digits) not in (9, 10, 13, 16, 19):
        return None
    per_second = 10 ** max(len(digits) - 10, 0)
    seconds = timedelta(microseconds=int(digits) * 10**6 // per_second)
    return _EPOCH + seconds + timedelta(seconds=fraction / per_second)


def _from_words(value: str) -> datetime | None:
    # dateutil reads GMT+2 the POSIX way, as two hours behind.
    value = re.sub(r"(GMT|UTC)(?=[+-])| \(.*\)$", "", value)
    # It also fills in what is left out, which two different defaults bring to light.
    one, other = (
        parser.parse(value, default=datetime(2000 + 4 * n, n, n), tzinfos=_zone)  # noqa: DTZ001
        for n in (1, 3)
    )
    return one if one == other else None


def _zone(name: str | None, offset: int | None) -> tz.tzoffset | None:
    if name and offset is None:
        raise ValueError("Abbreviations such as CST name several zones.")
    return None if offset is None else tz.tzoffset(None, offset)
