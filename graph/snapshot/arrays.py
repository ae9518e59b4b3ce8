"""The layout of a snapshot's arrays. Named tuples, because numba takes those whole.

Users and tweets are numbered as in `Tables`, with one blank row more at the end that stands for
any unknown id. Times are int64 epoch milliseconds, UNDATED where unknown.
"""

from typing import Any, NamedTuple

import numpy as np

from graph.ingest.batch import MEDIA_COUNTS

# An event's kind: the four actions in their usual order, then these two.
SHOWN = 4
POSTED = 5
KINDS = 6

FACTS = (
    "is_reply",
    "is_quote",
    "is_retweet",
    "text_length",
    "token_count",
    *MEDIA_COUNTS,
    "hashtag_count",
    "link_count",
    "domain_count",
    "mention_count",
)
_NOTHING = np.empty(0, np.int64)


class Index(NamedTuple):
    """CSR: key k has `items[start[k]:end[k]]`, all int32.

    `end` is `start[1:]`, but in a segmented snapshot, where a changed list follows all others.
    """

    start: np.ndarray
    end: np.ndarray
    items: np.ndarray

    @classmethod
    def packed(cls, start: np.ndarray, items: np.ndarray) -> Index:
        """Lists that each end where the next starts."""
        return cls(start, start[1:], items)

    def of(self, key: int) -> np.ndarray:
        return self.items[self.start[key] : self.end[key]]


class Events(NamedTuple):
    """Dated engagements, impressions and posts, sorted by time, user, tweet and kind.

    Indexes list an event by its row, ascending, so one search for `at` serves them all. `of_user`
    and `of_tweet` leave out impressions.
    """

    at: np.ndarray
    user: np.ndarray
    tweet: np.ndarray
    kind: np.ndarray
    of_user: Index
    of_tweet: Index


class Paired(NamedTuple):
    """Event rows by reader, as CSR. Within a reader they are sorted by `keys` [items].

    A key is `other * KINDS + kind`, where `other` is the tweet's author or language.
    """

    start: np.ndarray
    items: np.ndarray
    keys: np.ndarray


class Tallies(NamedTuple):
    """Inverted indexes for counting events: each lists event rows under `key * KINDS + kind`."""

    everything: Index
    tweet: Index
    reader: Index
    author: Index
    hashtag: Index
    link: Index
    domain: Index
    language: Index
    reader_author: Paired
    reader_language: Paired


class Follows(NamedTuple):
    """Follow edges [follows], sorted by the time `at` after which each is visible.

    The indexes list their rows by either end. `pairs` is `of_src`, but sorted by `dst`.
    """

    at: np.ndarray
    src: np.ndarray
    dst: np.ndarray
    of_src: Index
    of_dst: Index
    pairs: Index


class History(NamedTuple):
    """Node k's observations are rows `start[k]:end[k]`, oldest first.

    `values` is float32 [rows, `fields.HISTORY`], each carried forward from its last observation.
    """

    start: np.ndarray
    end: np.ndarray
    at: np.ndarray
    values: np.ndarray


class Content(NamedTuple):
    """What cannot change about tweets. `facts` is float32 [tweets, FACTS], NaN where unknown.

    `language` is -1 where unknown, and `parent_author` wrote the tweet replied to or quoted.
    """

    author: np.ndarray
    parent_author: np.ndarray
    created_at: np.ndarray
    language: np.ndarray
    facts: np.ndarray
    hashtags: Index
    links: Index
    domains: Index
    mentions: Index


class Entries(NamedTuple):
    """Entries of any of the `Tallies`, sorted by their `entry_key` and then by time."""

    keys: np.ndarray
    at: np.ndarray


class Recent(NamedTuple):
    """How a segmented snapshot differs from its base. In any other, these are empty.

    The last rows of `Events` are the added events, and `places` has for each how many of the base's
    rows came before it. The base's rows in `dead` no longer count, and only its tallies list them.
    """

    places: np.ndarray = _NOTHING
    dead: np.ndarray = _NOTHING
    added: Entries = Entries(_NOTHING, _NOTHING)
    removed: Entries = Entries(_NOTHING, _NOTHING)


class Arrays(NamedTuple):
    events: Events
    tallies: Tallies
    follows: Follows
    content: Content
    user_created_at: np.ndarray
    profiles: History
    tweet_counts: History
    recent: Recent = Recent()


def entry_key(tally: int, reader: Any, key: Any) -> Any:
    """One int64 for a tally's place in `Tallies`, a reader if it is `Paired`, and a key in it."""
    return tally << 59 | reader << 31 | key


def index(keys: np.ndarray, items: np.ndarray, size: int) -> Index:
    """Group `items` by `keys` (below `size`), ascending within each key."""
    # One vectorised sort of both in a single number is several times as quick as an argsort.
    packed = keys.astype(np.int64)
    start = np.zeros(size + 1, np.int32)
    np.cumsum(np.bincount(packed, minlength=size), out=start[1:])
    packed <<= 32
    packed |= items
    packed.sort()
    return Index.packed(start, packed.astype(np.int32))


def expanded(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges `low[k]:high[k]`. Returns each number's `k`, and the numbers."""
    sizes = high - low
    places = np.repeat(np.arange(len(sizes)), sizes)
    return places, np.arange(len(places)) + np.repeat(high - np.cumsum(sizes), sizes)


def gathered(groups: Index, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the items of all `keys`. Returns each item's place in `keys`, and the items."""
    places, positions = expanded(groups.start[keys], groups.end[keys])
    return places, groups.items[positions]
