"""The layout of a snapshot's arrays. Named tuples, because numba takes those whole.

Users and tweets are numbered as in `Tables`, with one blank row more at the end that stands for
any unknown id. Times are int64 epoch milliseconds, UNDATED where unknown.
"""

from typing import NamedTuple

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


class Index(NamedTuple):
    """CSR: key k has `items[start[k]:start[k + 1]]`, both int32."""

    start: np.ndarray
    items: np.ndarray

    def of(self, key: int) -> np.ndarray:
        return self.items[self.start[key] : self.start[key + 1]]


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
    """Event rows by reader, as in `Index`. Within a reader they are sorted by `keys` [items].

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
    """Node k's observations are rows `start[k]:start[k + 1]`, oldest first.

    `values` is float32 [rows, `fields.HISTORY`], each carried forward from its last observation.
    """

    start: np.ndarray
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


class Arrays(NamedTuple):
    events: Events
    tallies: Tallies
    follows: Follows
    content: Content
    user_created_at: np.ndarray
    profiles: History
    tweet_counts: History


def index(keys: np.ndarray, items: np.ndarray, size: int) -> Index:
    """Group `items` by `keys` (below `size`), ascending within each key."""
    # One vectorised sort of both in a single number is several times as quick as an argsort.
    packed = keys.astype(np.int64)
    start = np.zeros(size + 1, np.int32)
    np.cumsum(np.bincount(packed, minlength=size), out=start[1:])
    packed <<= 32
    packed |= items
    packed.sort()
    return Index(start, packed.astype(np.int32))


def expanded(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the ranges `low[k]:high[k]`. Returns each number's `k`, and the numbers."""
    sizes = high - low
    places = np.repeat(np.arange(len(sizes)), sizes)
    return places, np.arange(len(places)) + np.repeat(high - np.cumsum(sizes), sizes)


def gathered(groups: Index, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Concatenate the items of all `keys`. Returns each item's place in `keys`, and the items."""
    places, positions = expanded(groups.start[keys], groups.start[keys + 1])
    return places, groups.items[positions]
