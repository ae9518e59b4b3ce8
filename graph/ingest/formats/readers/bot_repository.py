"""The Bot Repository: profiles with the time they were seen, and labels without a header."""

import re
from collections.abc import Iterator

import polars as pl

from graph.ingest.formats import text, x
from graph.ingest.formats.posts.mapping import has_text
from graph.ingest.formats.posts.snowflakes import are_post_ids
from graph.ingest.formats.reading import JsonFormat, Options, Reading, Tables, TextFormat
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.text import FAULT, LINE

_ROW = r'^\s*"?([^\s,;"]+)"?[\s,;]+"?([^\s,;"]+)"?[\s,;]*$'
_PROFILE_KEYS = ("id_str", "screen_name", "followers_count")


def is_profile(record: x.Object) -> bool:
    if "probe_timestamp" in record:
        return "user_id" in record
    is_post = not record.keys().isdisjoint(("id", "id_str", "rest_id")) or has_text(record)
    user = record.get("user")
    return isinstance(user, dict) and not is_post and not user.keys().isdisjoint(_PROFILE_KEYS)


def read_profile(record: x.Object, rows: Rows) -> None:
    rows.set_crawl_time(record.get("probe_timestamp") or record.get("created_at"))
    # The midterm-2018 set has the profile's fields beside the time, not under `user`.
    flat = {"id": record.get("user_id"), "created_at": record.get("user_created_at")}
    rows.add("users", id=x.profile(record.get("user") or record | flat, rows))


def is_labels(head: str, options: Options) -> bool:
    """Whether most lines are an id and a label. Short ids beside 0 and 1 are an edge list."""
    lines = [line[:200] for line in text.first_lines(head) if line.strip()]
    rows = [row for line in lines if (row := re.match(_ROW, line)) and row[1][0].isdigit()]
    words = sum(row[2].lower() in ("bot", "human") for row in rows)
    flags = all(row[2] in ("0", "1") for row in rows) and any(len(row[1]) > 2 for row in rows)
    flags = flags and not are_post_ids([row[1] for row in rows])
    return max(words, flags * len(rows)) > len(lines) / 2 and not options.edges


def read_labels(reading: Reading) -> Iterator[Tables]:
    for lines in text.lines(reading.source, reading.options.encoding):
        id, label = (pl.col("text").str.extract(_ROW, group) for group in (1, 2))
        fault = pl.when(id.is_null()).then(pl.lit("the line is not an id and a label"))
        label = label.replace(x.LABELS)
        yield {"labels": lines.select(LINE, pl.coalesce(FAULT, fault), user_id=id, label=label)}


FORMATS = [
    JsonFormat("bot-repository", is_profile, read_profile),
    TextFormat("bot-repository", is_labels, read_labels, rank=1),
]
