"""What `--ids-only` and `--pseudonymize` let out: only what is listed here."""

import hashlib
from dataclasses import dataclass, field

import polars as pl

from graph.batch import ACTIONS, FEATURE_PREFIX, MEDIA_COUNTS, TWEET_COUNTS, USER_COUNTS, USER_FLAGS

_IDS = {
    *("id", "user_id", "tweet_id", "author_id", "reply_to_id", "quote_of_id"),
    *("follower_id", "followed_id"),
}
# Free text that ties rows together, which its hash does as well.
_NAMES = {"tag", "link", "group"}
# What the study itself found or says.
_FINDINGS = {
    *("action", "relationship", "kind", "weight", "expected", "label", "split"),
    *("bot_score", "pagerank", "community", "model", *ACTIONS),
}
# The platform's data, but no name, text or link.
_MEASURES = {
    *("at", "created_at", "observed_at", "field_times", "history", "lang", "type", "collected"),
    *("protected", "default_profile", "standing", "outcome"),
    *(*USER_COUNTS, *USER_FLAGS, *TWEET_COUNTS, *MEDIA_COUNTS),
}


@dataclass(frozen=True)
class Privacy:
    """With neither switch, everything passes as it is."""

    ids_only: bool = False
    pseudonymize: bool = False
    key: bytes = field(default=b"", repr=False)

    def __bool__(self) -> bool:
        return self.ids_only or self.pseudonymize

    @property
    def option(self) -> str:
        return "--pseudonymize" if self.pseudonymize else "--ids-only"

    def ids(self, column: pl.Series) -> pl.Series:
        """The ids of users or tweets, as they may be shown."""
        return self._hashed(column) if self.pseudonymize else column

    def names(self, column: pl.Series) -> pl.Series:
        """Hashtags, links or groups, as they may be shown."""
        return self._hashed(column) if self else column

    def frame(self, frame: pl.DataFrame) -> pl.DataFrame:
        """What may be shown of `frame`, whose columns must really be the properties named."""
        if not self:
            return frame
        kept = []
        for column in frame:
            name = column.name
            is_measure = name in _MEASURES or name.startswith(FEATURE_PREFIX)
            if name in _IDS:
                kept.append(self.ids(column))
            elif name in _NAMES:
                kept.append(self.names(column))
            elif name in _FINDINGS or (is_measure and not self.ids_only):
                kept.append(column)
        return pl.DataFrame(kept)

    def _hashed(self, column: pl.Series) -> pl.Series:
        column = column.cast(pl.String)
        seen = column.drop_nulls().unique()
        # The letter keeps any program from taking a hash for a number.
        hashes = [
            f"p{hashlib.blake2b(text.encode(), key=self.key, digest_size=12).hexdigest()}"
            for text in seen
        ]
        return column.replace(seen, pl.Series(hashes, dtype=pl.String))
