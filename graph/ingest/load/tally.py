"""Tell a load's new, already known and barred records apart.

A record can give many rows. It is judged by one of them, its subject: a retweet by its edge and a
post by the post itself, not by the profiles and quoted posts that come with them.
"""

from functools import reduce
from operator import xor

import polars as pl

from graph.core.schema import ACTION_EDGES
from graph.ingest.batch import FILE, USER_COLUMNS, Batch, repeated
from graph.ingest.formats.text import RECORD
from graph.ingest.labels import BOTS
from graph.ingest.writer.transaction import Effects

_SUBJECT = "_subject"
_MENTION = pl.when(pl.col("user_id").is_null()).then(pl.lit("NAMES")).otherwise(pl.lit("MENTIONS"))
# For each table, what `Effects.added` calls its rows and the columns of their keys. A record's
# subject is in the first of these tables in which it has a row.
_KEYS: dict[str, tuple[pl.Expr, ...]] = {
    "labels": (
        pl.lit("labels"),
        pl.coalesce("user_id", "tweet_id"),
        pl.col("task").fill_null(BOTS),
        pl.col("coder"),
    ),
    "engagements": (pl.col("action").replace(ACTION_EDGES), pl.col("user_id"), pl.col("tweet_id")),
    "reposts": (pl.lit("reposts"), pl.col("user_id"), pl.col("author_id"), pl.col("text")),
    "ties": (pl.lit("ties"), pl.col("source_id"), pl.col("target_id"), pl.col("kind")),
    "follows": (pl.lit("FOLLOWS"), pl.col("follower_id"), pl.col("followed_id")),
    "tweets": (pl.lit("Tweet"), pl.col("id")),
    "users": (pl.lit("User"), pl.col("id")),
    "tags": (pl.lit("TAGGED"), pl.col("tweet_id"), pl.col("tag").str.to_lowercase()),
    "links": (pl.lit("LINKS_TO"), pl.col("tweet_id"), pl.col("url")),
    "mentions": (
        _MENTION,
        pl.col("tweet_id"),
        pl.coalesce("user_id", pl.col("handle").str.to_lowercase()),
    ),
    "deletes": (pl.lit("deletes"), pl.col("id")),
}
_SUBJECTS = pl.Schema({FILE: pl.Int32, RECORD: pl.UInt32, "key": pl.UInt64, "barred": pl.Boolean})


def with_subjects(batch: Batch, file: int) -> Batch:
    """A part of the file number `file`, with FILE on every row and the subjects marked."""
    record, tables = pl.col(RECORD), {}
    judged = pl.Series(dtype=pl.UInt32)
    for name in (name for name in _KEYS if name in batch.tables):
        rows, is_candidate = batch.tables[name], ~record.is_in(judged.implode())
        if name == "tweets":
            # A collected post comes before one that is context, and that before a stub.
            rank = 2 * pl.coalesce("^collected$", False) + pl.coalesce("^text$", None).is_not_null()
            is_candidate &= rank == rank.max().over(record)
        is_subject = is_candidate & pl.when(is_candidate).then(record).is_first_distinct()
        tables[name] = rows.with_columns(is_subject.alias(_SUBJECT), pl.lit(file).alias(FILE))
        judged = pl.concat([judged, tables[name][RECORD].filter(tables[name][_SUBJECT])])
    return Batch(tables)


def subjects(batch: Batch, barred: dict[str, set[str]]) -> pl.DataFrame:
    """Each record's FILE and RECORD, its subject's hashed `key`, and whether that is `barred`."""
    frames = [pl.DataFrame(schema=_SUBJECTS)]
    for name in (name for name, rows in batch.tables.items() if rows.height):
        rows = batch.table(name)
        columns = {
            "user": USER_COLUMNS.get(name, ()),
            "record": ["id"] if name == "tweets" else {"tweet_id", "record"} & {*rows.columns},
        }
        tests = [pl.col(c).is_in(ids) for kind, ids in barred.items() if ids for c in columns[kind]]
        is_barred = pl.any_horizontal(*tests, False).fill_null(False)
        judged = rows.lazy().filter(_SUBJECT)
        frames.append(
            judged.select(FILE, RECORD, key=_hashed(*_KEYS[name]), barred=is_barred).collect()
        )
    return pl.concat(frames)


def added(subjects: pl.DataFrame, effects: Effects) -> pl.DataFrame:
    """Those of the subjects that the graph lacked before the write with these effects."""
    keys = [
        rows.select(key=_hashed(pl.lit(kind), *map(pl.col, rows.columns)))
        for kind, rows in effects.added
        if rows.height
    ]
    lacked = pl.concat([subjects.select("key").clear(), *keys])["key"]
    return subjects.filter(pl.col("key").is_in(lacked.implode()))


def first_files(subjects: pl.DataFrame) -> pl.Series:
    """The lowest FILE of each distinct `key` among the subjects."""
    is_repeated = repeated(subjects["key"])
    firsts = subjects.filter(is_repeated).group_by("key").agg(pl.col(FILE).min())
    return pl.concat([subjects[FILE].filter(~is_repeated), firsts[FILE]])


def _hashed(*parts: pl.Expr) -> pl.Expr:
    return reduce(xor, (part.hash(seed) for seed, part in enumerate(parts)))
