"""Lay a small graph's arrays over a large snapshot's, writing only what differs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.snapshot.arrays import (
    KINDS,
    Arrays,
    Content,
    Entries,
    Events,
    Follows,
    History,
    Index,
    Paired,
    Recent,
    entry_key,
    gathered,
)
from graph.snapshot.excerpt import Excerpt
from graph.snapshot.files import Snapshot, private_copy
from graph.snapshot.tables import locate

# What the keys of each tally are, as in `Snapshot.names`.
_KEYED_BY = {
    "everything": None,
    "tweet": "Tweet",
    "reader": "User",
    "author": "User",
    "hashtag": "Hashtag",
    "link": "Link",
    "domain": "domains",
    "language": "languages",
    "reader_author": "User",
    "reader_language": "languages",
}


class Numbering(NamedTuple):
    """For a small graph's users or other names, and then its blank row, their place in a base.

    `numbers` are the base's, and new ones follow its blank row. `ranks` say where each sorts among
    the base's, whose number n has the rank 2n + 1. `size` leaves one more blank row at the end.
    """

    numbers: np.ndarray
    ranks: np.ndarray
    size: int

    @classmethod
    def of(cls, names: pl.Series, known: pl.Series) -> Numbering:
        numbers = locate(known, names)
        is_new = numbers == len(known)
        ranks = 2 * known.search_sorted(names).to_numpy().astype(np.int64) + ~is_new
        numbers[is_new] += 1 + np.arange(is_new.sum(), dtype=np.int32)
        blank, size = np.int32(len(known)), len(known) + int(is_new.sum()) + 2
        return cls(np.append(numbers, blank), np.append(ranks, 2 * blank + 1), size)


def numberings(small: Snapshot, base: Snapshot) -> dict[str, Numbering]:
    """One for each of `Snapshot.names`."""
    return {name: Numbering.of(small.names[name], known) for name, known in base.names.items()}


def spliced(
    base: Snapshot,
    part: Excerpt,
    before: Snapshot,
    new: Arrays,
    known: dict[str, Numbering],
    renewed: dict[str, np.ndarray],
    present: int,
) -> Arrays:
    """The base's arrays with `part` changed from `before` to `new`, up to just before `present`.

    `known` has the `numberings` of `new`, and `renewed` its rows whose users and tweets replace the
    base's.
    """
    old, user, tweet = base.arrays, known["User"], known["Tweet"]
    kind = Numbering(np.arange(KINDS, dtype=np.int8), 2 * np.arange(KINDS) + 1, KINDS)
    events = _Timeline(old.events[:4], new.events[:4], (user, tweet, kind), part.events, present)
    follows = _Timeline(old.follows[:3], new.follows[:3], (user, user), part.follows, present)
    users, tweets = _Nodes(user, renewed["User"]), _Nodes(tweet, renewed["Tweet"])
    language = new.content.language
    return Arrays(
        Events._make(
            [
                *events.columns,
                events.index(old.events.of_user, new.events.of_user, 1),
                events.index(old.events.of_tweet, new.events.of_tweet, 2),
            ]
        ),
        old.tallies,
        Follows._make(
            [
                *follows.columns,
                follows.index(old.follows.of_src, new.follows.of_src, 1),
                follows.index(old.follows.of_dst, new.follows.of_dst, 2),
                follows.index(old.follows.pairs, new.follows.pairs, 1, sorted_by=2),
            ]
        ),
        Content(
            tweets.column(old.content.author, user.numbers[new.content.author]),
            tweets.column(old.content.parent_author, user.numbers[new.content.parent_author]),
            tweets.column(old.content.created_at, new.content.created_at),
            tweets.column(
                old.content.language,
                np.where(language < 0, language, known["languages"].numbers[language]),
            ),
            tweets.column(old.content.facts, new.content.facts),
            tweets.index(old.content.hashtags, new.content.hashtags, known["Hashtag"]),
            tweets.index(old.content.links, new.content.links, known["Link"]),
            tweets.index(old.content.domains, new.content.domains, known["domains"]),
            tweets.index(old.content.mentions, new.content.mentions, user),
        ),
        users.column(old.user_created_at, new.user_created_at),
        users.history(old.profiles, new.profiles),
        tweets.history(old.tweet_counts, new.tweet_counts),
        Recent(
            events.places,
            events.dead,
            _entries(new, known, present),
            _entries(before.arrays, numberings(before, base), present),
        ),
    )


class _Nodes:
    """Writes a small graph's `rows` of one label, and its blank row, over the base's."""

    def __init__(self, numbering: Numbering, rows: np.ndarray) -> None:
        self.rows = np.append(rows, len(numbering.numbers) - 1)
        self.numbers = np.append(numbering.numbers[rows], numbering.size - 1)
        self.size = numbering.size

    def column(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return _patched(old, self.size, self.numbers, new[self.rows])

    def index(self, old: Index, new: Index, items: Numbering) -> Index:
        spans = self._spans(old, new, len(old.items))
        return Index(*spans, _joined(old.items, items.numbers[new.items]))

    def history(self, old: History, new: History) -> History:
        start, end = self._spans(old, new, len(old.at))
        return History(start, end, _joined(old.at, new.at), _joined(old.values, new.values))

    def _spans(
        self, old: Index | History, new: Index | History, offset: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.column(old.start, new.start + offset), self.column(old.end, new.end + offset)


class _Timeline:
    """Rows that are sorted by a time and then by nodes: the base's, and after those the added.

    `old` and `new` are their columns, and `nodes` number all but the first. The base's rows in
    `dead` stay, but no index lists them. Nothing from `present` on is kept.
    """

    def __init__(
        self,
        old: Sequence[np.ndarray],
        new: Sequence[np.ndarray],
        nodes: Sequence[Numbering],
        dead: np.ndarray,
        present: int,
    ) -> None:
        self.kept, count = (int(np.searchsorted(rows[0], present)) for rows in (old, new))
        at, *ends = (column[:count] for column in new)
        self.old, self.nodes, self.dead = old, nodes, dead[dead < self.kept]
        self.dropped = np.append(self.dead, np.arange(self.kept, len(old[0])))
        self.places = _places(old, at, [n.ranks[end] for n, end in zip(nodes, ends, strict=True)])
        added = [at, *(n.numbers[end] for n, end in zip(nodes, ends, strict=True))]
        self.columns = [_joined(*both, self.kept) for both in zip(old, added, strict=True)]

    def index(self, old: Index, new: Index, column: int, sorted_by: int = 0) -> Index:
        """The index by that column. Each list that changes is written anew, after all others."""
        added = new.items[new.items < len(self.places)]
        keys = self.columns[column][self.kept + added]
        changed = np.union1d(keys, self.old[column][self.dropped])
        stored = changed[changed < len(old.end)]
        owner, rows = gathered(old, stored)
        is_dropped = np.zeros(len(self.old[0]), bool)
        is_dropped[self.dropped] = True
        stays = ~is_dropped[rows]
        keys = np.append(stored[owner[stays]], keys).astype(np.int64)
        positions = np.append(2 * rows[stays].astype(np.int64) + 1, 2 * self.places[added])
        rows = np.append(rows[stays], self.kept + added)
        if sorted_by:
            positions = self.columns[sorted_by][rows]
        order = np.argsort(keys << 33 | positions, kind="stable")

        size, keys = self.nodes[column - 1].size, keys[order]
        spans = []
        for bounds, side in ((old.start, "left"), (old.end, "right")):
            places = len(old.items) + np.searchsorted(keys, changed, side)  # type: ignore[call-overload]
            spans.append(_patched(bounds[: len(old.end)], size, changed, places))
        return Index(spans[0], spans[1], _joined(old.items, rows[order]))


def _places(old: Sequence[np.ndarray], at: np.ndarray, ranks: list[np.ndarray]) -> np.ndarray:
    """How many of the `old` rows sort before each new one, given its time and its nodes' ranks."""
    low, high = np.searchsorted(old[0], at), np.searchsorted(old[0], at, "right")
    while len(tied := np.flatnonzero(low < high)):
        middle, precedes = (low[tied] + high[tied]) // 2, np.zeros(len(tied), bool)
        for column, rank in zip(old[:0:-1], ranks[::-1], strict=True):
            theirs = 2 * column[middle].astype(np.int64) + 1
            precedes = np.where(theirs == rank[tied], precedes, theirs < rank[tied])
        low[tied[precedes]], high[tied[~precedes]] = middle[precedes] + 1, middle[~precedes]
    return low


def _entries(small: Arrays, known: dict[str, Numbering], present: int) -> Entries:
    """A small graph's tallies under the base's numbers."""
    keys, times = [], []
    for place, (name, tally) in enumerate(small.tallies._asdict().items()):
        lists = np.repeat(np.arange(len(tally.start) - 1), np.diff(tally.start))
        reader, key = np.zeros_like(lists), lists
        if isinstance(tally, Paired):
            reader, key = known["User"].numbers[lists].astype(np.int64), tally.keys
        if keyed_by := _KEYED_BY[name]:
            key = known[keyed_by].numbers[key // KINDS] * KINDS + key % KINDS
        keys.append(entry_key(place, reader, key))
        times.append(small.events.at[tally.items])
    key, at = np.concatenate(keys), np.concatenate(times)
    past = np.flatnonzero(at < present)
    order = past[np.argsort(key[past], kind="stable")]
    return Entries(key[order], at[order])


def _patched(old: np.ndarray, rows: int, places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A copy that has grown to so many rows, with `values` at `places`. Other new rows are zero."""
    patched = private_copy(old, rows)
    patched[len(old) :] = 0
    patched[places] = values
    return patched


def _joined(old: np.ndarray, new: np.ndarray, kept: int | None = None) -> np.ndarray:
    """The first `kept` rows of `old`, or all, and then `new`."""
    kept = len(old) if kept is None else kept
    joined = private_copy(old, kept + len(new))
    joined[kept:] = new
    return joined
