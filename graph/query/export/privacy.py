"""What `--ids-only` and `--pseudonymize` let out: only what is listed here."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from graph.core.schema import DAY, UNDATED
from graph.ingest.batch import (
    ACTIONS,
    FEATURE_PREFIX,
    MEDIA_COUNTS,
    TIME,
    TWEET_COUNTS,
    USER_COUNTS,
    USER_FLAGS,
)

_IDS = {
    *("id", "user_id", "tweet_id", "author_id", "reply_to_id", "quote_of_id"),
    *("follower_id", "followed_id", "source_id", "target_id"),
}
# Free text that ties rows together, which its hash does as well.
_NAMES = {"tag", "link", "group", "coder"}
# The study's own results and labels.
_FINDINGS = {
    *("action", "relationship", "kind", "weight", "expected", "label", "split", "task"),
    *("bot_score", "pagerank", "community", "model", *ACTIONS),
}
# The rest is the platform's data, which `--ids-only` leaves out.
_KINDS = {"type", "collected", "standing", "outcome"}
_ENTITIES = {"hashtags", "links", "domains", "mentions", "handles"}
TIMES = ("at", "created_at", "observed_at")
_TRAITS = {
    *("lang", "protected", "default_profile", "self_labelled_bot"),
    *(*USER_COUNTS, *USER_FLAGS, *TWEET_COUNTS, *MEDIA_COUNTS),
}


def is_trait(name: str, label: str) -> bool:
    """Whether someone could look a user or tweet up by this property, unless others share it."""
    return name in _TRAITS or name.startswith(FEATURE_PREFIX) or (label == "User" and name in TIMES)


@dataclass(frozen=True)
class Privacy:
    """Removes or hashes what an export may not show. With neither switch, it changes nothing."""

    ids_only: bool = False
    pseudonymize: bool = False
    key: bytes = field(default=b"", repr=False)

    def __bool__(self) -> bool:
        return self.ids_only or self.pseudonymize

    @property
    def option(self) -> str:
        return "--pseudonymize" if self.pseudonymize else "--ids-only"

    @property
    def coarsens(self) -> bool:
        """Whether traits are shown, but only as `graph.query.export.anonymity` makes them."""
        return self.pseudonymize and not self.ids_only

    @property
    def offset(self) -> int:
        """The secret milliseconds by which times move: whole seconds, one to three years back."""
        if not self.pseudonymize:
            return 0
        # With `person`, no pseudonym can equal this digest.
        secret = int.from_bytes(hashlib.blake2b(key=self.key, person=b"offset").digest())
        return -365 * DAY - secret % (730 * DAY) // 1000 * 1000

    def millis(self, times: np.ndarray) -> np.ndarray:
        """Epoch milliseconds or UNDATED, as they may be shown."""
        return np.where(times == UNDATED, times, times + self.offset)

    def ids(self, column: pl.Series) -> pl.Series:
        """The ids of users or tweets, as they may be shown."""
        return self._hashed(column) if self.pseudonymize else column

    def names(self, column: pl.Series) -> pl.Series:
        """Hashtags, links or groups, as they may be shown."""
        return self._hashed(column) if self else column

    def frame(self, frame: pl.DataFrame, *, traits: bool = False) -> pl.DataFrame:
        """What may be shown of `frame`, whose columns must really be the properties named.

        With `traits` it keeps those too, for the caller to coarsen.
        """
        if not self:
            return frame
        kept = []
        for column in frame:
            name = column.name
            if name in _IDS:
                kept.append(self.ids(column))
            elif name in _NAMES:
                kept.append(self.names(column))
            elif name in _FINDINGS:
                kept.append(column)
            elif self.ids_only:
                continue
            elif name in _KINDS or (traits and is_trait(name, "Tweet")):
                kept.append(column)
            elif name in TIMES and column.dtype == TIME:
                kept.append((column.dt.epoch("ms") + self.offset).cast(TIME))
            elif name in _ENTITIES and column.dtype == pl.List:
                kept.append(self._hashed_items(column))
        return _sorted_entities(pl.DataFrame(kept))

    def reordered(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A query's rows, in an order that follows only from what they show.

        Its own order may be that of real ids or counts. Numbers that it sorted by stay sorted.
        """
        if not self.pseudonymize:
            yield from frames
        elif parts := list(frames):
            rows = pl.concat(parts, how="diagonal_relaxed")
            falling = {
                column.name: not column.is_sorted()
                for column in rows
                if column.dtype.is_numeric()
                and (column.is_sorted() or column.is_sorted(descending=True))
            }
            falling |= {name: False for name in rows.columns if name not in falling}
            rows = rows.sort(list(falling), descending=list(falling.values()))
            yield from rows.iter_slices(100_000) if rows.height else [rows]

    def _hashed_items(self, lists: pl.Series) -> pl.Series:
        seen = lists.explode().drop_nulls().unique()
        return lists.list.eval(pl.element().replace(seen, self._hashed(seen)))

    def _hashed(self, column: pl.Series) -> pl.Series:
        column = column.cast(pl.String)
        seen = column.drop_nulls().unique()
        # The letter keeps any program from taking a hash for a number.
        hashes = [
            f"p{hashlib.blake2b(text.encode(), key=self.key, digest_size=12).hexdigest()}"
            for text in seen
        ]
        return column.replace(seen, pl.Series(hashes, dtype=pl.String))


def _sorted_entities(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists come in the real names' order. Each domain stays in its link's place."""
    by_link = pl.col("links").list.eval(pl.element().arg_sort())
    return frame.with_columns(
        pl.col(name).list.gather(by_link, null_on_oob=True)
        if name == "domains"
        else pl.col(name).list.sort()
        for name in _ENTITIES.intersection(frame.columns)
    )
