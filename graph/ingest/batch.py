"""Batches: the Polars tables that every reader and collector hands to the writer.

A table may leave out any column but its keys, and may repeat a row. A null is no observation. An id
that rows only refer to becomes a stub, so no table has to come first.

In any of the USER_COLUMNS, a user known only by handle is `@handle`, case-folded. The writer merges
that user with the one who has the handle, whichever comes first.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl
lazy import numpy as np

TIME = pl.Datetime("ms", "UTC")
ACTIONS = ("like", "retweet", "reply", "quote")
TIE_KINDS = ("retweet", "reply", "mention", "quote")
FEATURE_PREFIX = "feature_"
# Before the name of a column of the user's own, which is String, Float64, Int64 or Boolean.
OWN_PREFIX = "own_"
# What follows this in an own column's name only tells it from one of another type.
TYPE_MARK = "\x1f"
# Neo4j cannot index a key of more than about 8,000 bytes.
MAX_KEY_BYTES = 4000

# Counts are never negative. The order of these two is part of the stored `history` format.
USER_COUNTS = (
    "followers_count",
    "following_count",
    "statuses_count",
    "favourites_count",
    "listed_count",
)
TWEET_COUNTS = ("like_count", "retweet_count", "reply_count", "quote_count", "view_count")
USER_FLAGS = ("verified", "default_profile_image")
MEDIA_COUNTS = ("media_count", "photo_count", "video_count", "gif_count")

SCHEMAS: dict[str, pl.Schema] = {
    # Also takes any number of Float64 `feature_*` columns. It and `tweets` take own columns.
    "users": pl.Schema(
        {
            "id": pl.String(),
            "observed_at": TIME,
            "screen_name": pl.String(),
            "name": pl.String(),
            "description": pl.String(),
            "location": pl.String(),
            "url": pl.String(),
            "created_at": TIME,
            "protected": pl.Boolean(),
            "default_profile": pl.Boolean(),
            "account_status": pl.String(),
            "self_labelled_bot": pl.Boolean(),
            **dict.fromkeys(USER_COUNTS, pl.Int64()),
            **dict.fromkeys(USER_FLAGS, pl.Boolean()),
        }
    ),
    # A row of `id` and `author_id` alone is a stub with a known author. From `reply_to_id` and
    # `quote_of_id` the writer derives `type`, REPLY_TO or QUOTE_OF, and the author's REPLIED or
    # QUOTED. `type` is only for sources that hide the target; `collected` is true or null.
    "tweets": pl.Schema(
        {
            "id": pl.String(),
            "author_id": pl.String(),
            "observed_at": TIME,
            "created_at": TIME,
            "text": pl.String(),
            "tokens": pl.List(pl.Int64),
            "lang": pl.String(),
            "type": pl.String(),
            "client": pl.String(),
            "collected": pl.Boolean(),
            "promoted": pl.Boolean(),
            "likers_cut_short": pl.Boolean(),
            "reply_to_id": pl.String(),
            "quote_of_id": pl.String(),
            **dict.fromkeys(MEDIA_COUNTS + TWEET_COUNTS, pl.Int64()),
        }
    ),
    # Tags and handles come without their sign; the writer folds their case.
    "tags": pl.Schema({"tweet_id": pl.String(), "tag": pl.String()}),
    "links": pl.Schema({"tweet_id": pl.String(), "url": pl.String(), "domain": pl.String()}),
    # `handle` counts only where `user_id` is null.
    "mentions": pl.Schema({"tweet_id": pl.String(), "user_id": pl.String(), "handle": pl.String()}),
    # `record` is the id of the record behind an edge, unique across users, as a delete names it.
    # `standing` says that the follow was already in place at `at`, rather than made then.
    "follows": pl.Schema(
        {
            "follower_id": pl.String(),
            "followed_id": pl.String(),
            "at": TIME,
            "record": pl.String(),
            "standing": pl.Boolean(),
        }
    ),
    # `action` is one of ACTIONS or "shown". An impression's `outcome` is "known" where the source
    # lists all that came of it, "unknown" where it withholds that, and null for a live one.
    # `client` is kept for retweets.
    "engagements": pl.Schema(
        {
            "user_id": pl.String(),
            "tweet_id": pl.String(),
            "action": pl.String(),
            "at": TIME,
            "record": pl.String(),
            "outcome": pl.String(),
            "client": pl.String(),
        }
    ),
    # A retweet whose original's id is not given. `author_id` and `text` are the original's: the
    # text is without "RT @handle: ", and may be cut short with an ellipsis. One may be null.
    "reposts": pl.Schema(
        {
            "user_id": pl.String(),
            "at": TIME,
            "record": pl.String(),
            "client": pl.String(),
            "author_id": pl.String(),
            "text": pl.String(),
        }
    ),
    # What one user did to posts of another, where the posts are not given. `kind` is one of
    # TIE_KINDS and `weight` how often, 1 if null. Rows that agree in all but `weight` are one
    # observation, so a reader adds up those that are several.
    "ties": pl.Schema(
        {
            "source_id": pl.String(),
            "target_id": pl.String(),
            "kind": pl.String(),
            "weight": pl.Float64(),
            "at": TIME,
        }
    ),
    # A row has `user_id` or `tweet_id`, and without a `task` is about bots. The order of the rows
    # counts; see `graph.ingest.labels`.
    "labels": pl.Schema(
        {
            **dict.fromkeys(("user_id", "label", "split", "group"), pl.String()),
            **dict.fromkeys(("task", "tweet_id", "coder"), pl.String()),
            "labelled_at": TIME,
        }
    ),
    # `kind` is "user", or "record" for a tweet or an edge's record. `user_id` is the record's
    # owner; without it the writer has to search every edge. `was` narrows the search further:
    # "post", "follow", "like" or "retweet". A row whose `user_id` is not the owner deletes nothing.
    # A `reversible` delete bars no id, and spares what its user did after `at`.
    "deletes": pl.Schema(
        {
            "kind": pl.String(),
            "id": pl.String(),
            "user_id": pl.String(),
            "was": pl.String(),
            "reversible": pl.Boolean(),
            "at": TIME,
        }
    ),
}
# The columns that name the users whom a row puts into the graph.
USER_COLUMNS = {
    "users": ("id",),
    "tweets": ("author_id",),
    "mentions": ("user_id",),
    "follows": ("follower_id", "followed_id"),
    "engagements": ("user_id",),
    "reposts": ("user_id", "author_id"),
    "ties": ("source_id", "target_id"),
    "labels": ("user_id",),
}
# In a batch of several files, the number of each row's file.
FILE = "_file"


@dataclass
class Batch:
    """Frames by the name of their table in SCHEMAS."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(frame.height for frame in self.tables.values())

    def table(self, name: str) -> pl.DataFrame:
        """The named table with every column of its schema, absent ones as nulls."""
        schema = SCHEMAS[name]
        frame = self.tables.get(name)
        if frame is None or frame.is_empty():
            return pl.DataFrame(schema=schema)
        return frame.with_columns(
            (pl.col(column) if column in frame.columns else pl.lit(None)).cast(dtype).alias(column)
            for column, dtype in schema.items()
        )

    @classmethod
    def concat(cls, batches: Iterable[Batch]) -> Batch:
        parts: dict[str, list[pl.DataFrame]] = {}
        for batch in batches:
            for name, frame in batch.tables.items():
                parts.setdefault(name, []).append(frame)
        return cls({name: _stacked(frames) for name, frames in parts.items()})


def _stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate frames. An own column of several types becomes a column for each type."""
    own = [
        {name: str(dtype) for name, dtype in frame.schema.items() if name.startswith(OWN_PREFIX)}
        for frame in frames
    ]
    types = Counter(name for name, _ in {column for columns in own for column in columns.items()})
    apart = [
        frame.rename({n: f"{n}{TYPE_MARK}{dtype}" for n, dtype in columns.items() if types[n] > 1})
        for frame, columns in zip(frames, own, strict=True)
    ]
    return pl.concat(apart, how="diagonal_relaxed")


class ColumnSet:
    """A growing set in a Polars column, which takes a tenth of the memory of Python's.

    Repeats are dropped whenever it has doubled, which keeps the work linear.
    """

    def __init__(self, dtype: type[pl.DataType]) -> None:
        self._values, self._distinct = pl.Series(dtype=dtype), 0

    def add(self, values: pl.Series | list) -> None:
        self._values.append(pl.Series(values, dtype=self._values.dtype).unique())
        if len(self._values) > 2 * self._distinct:
            self._distinct = len(self.distinct())

    def distinct(self) -> pl.Series:
        self._values = self._values.unique()
        return self._values


def repeated(hashes: pl.Series) -> pl.Series:
    """Which hashes occur more than once. Faster than `is_duplicated` where few do."""
    ordered = np.sort(hashes.to_numpy())
    return hashes.is_in(pl.Series(ordered[1:][ordered[1:] == ordered[:-1]]).implode())


def filled(rows: pl.DataFrame) -> list[pl.Series]:
    """The columns that are not all null."""
    return [column for column in rows if column.null_count() < rows.height]
