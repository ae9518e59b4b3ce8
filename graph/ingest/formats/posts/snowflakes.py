"""The time in a post's id. X's ids since November 2010 hold the millisecond that they were made."""

import polars as pl

from graph.ingest.batch import TIME
from graph.ingest.formats.times import TimeParser

_EPOCH = 1_288_834_974_657
# Smaller ids were counted up, or made within hours of the first Snowflake.
_FIRST = 10**14
# A day whose time is left out, in the furthest time zone.
_SLACK_MS = 39 * 3_600_000
_SAMPLE = 50


def times(ids: pl.Series) -> pl.Series:
    """When each post was made, to the second as X gives it; null for any other kind of id."""
    number = pl.first().cast(pl.Int64, strict=False)
    millis = pl.when(number >= _FIRST).then((number // 2**22 + _EPOCH) // 1000 * 1000)
    return ids.to_frame().select(millis.cast(TIME)).to_series()


def orders(ids: pl.Series, written: pl.Series) -> list[bool]:
    """The values of `day_first` under which the written times are near those in the ids.

    It is empty where the ids are no Snowflakes of X.
    """
    rows = pl.DataFrame({"id": ids, "written": written}).drop_nulls()
    # An id that a spreadsheet rounded to 8.28839E+17 still tells the day.
    rough = pl.col("id").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_long = (pl.col("id").str.len_bytes() > 14) | pl.col("id").str.contains_any(["E", "e"])
    sample = rows.filter(is_long).head(10 * _SAMPLE).with_columns(rough)
    sample = sample.with_columns(exact=times(sample["id"])).drop_nulls().head(_SAMPLE)
    # The zone does not matter here, and its name may be unreadable.
    dates = sample["written"].str.replace(r"^(\d{4}-\d\d-\d\d)\D.*| [A-Z]{2,3}T\b", "${1}")
    fitting = []
    for day_first in (True, False):
        apart = (TimeParser(day_first).read(dates) - sample["exact"]).dt.total_milliseconds()
        if (apart.abs() <= _SLACK_MS).sum() > 0.8 * sample.height:
            fitting.append(day_first)
    return fitting


def are_post_ids(ids: list[str]) -> bool:
    """Whether all are as long as posts' ids. Among several users, some have shorter, older ones."""
    return len(set(ids)) >= 5 and all(id.isdigit() and len(id) >= 17 for id in ids)
