"""Describe each sampled neighbour as of `at`, and by how it co-occurs with the pair's other end.

Two embeddings made apart cannot tell that a tweet's audience resembles a reader's peers, so an
engager says how many of the reader's tweets they share, and such a tweet how many of the engagers.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from graph.core.schema import MINUTE, UNDATED
from graph.snapshot.arrays import KINDS, Arrays, Content
from ml.core.compiling import compiled, subroutine
from ml.link.features.attributes import AUDIENCE
from ml.link.features.overlap import strength
from ml.link.features.peers import PeerTable, fill_table, lookup, other_tweets, position
from ml.link.features.recent import events_since
from ml.link.features.search import below, count, follows_by, latest, shared
from ml.link.pairs import PairColumns

# Columns: the event's kind, one-hot, then its age by the clock, in graph events and in rank.
_OWN = KINDS + 3
WIDTH = _OWN + 8


@compiled
def encode(
    arrays: Arrays,
    pairs: PairColumns,
    peers: PeerTable,
    overlap: np.ndarray,
    engagers: tuple[np.ndarray, np.ndarray, np.ndarray],
    history: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """`engagers` and `history` are (event rows, their pairs ascending, zeroed [rows, WIDTH])."""
    content, users, tweets, nodes, times = pairs
    events, cut, length, next_engager, next_tweet = arrays.events, 0, 0, 0, 0
    for i in range(len(users)):
        user, tweet, at = users[i], tweets[i], times[i]
        if i == 0 or user != users[i - 1] or at != times[i - 1]:
            cut = below(events.at, 0, len(events.at), at)
            length = fill_table(events, user, cut, peers)
        bits = other_tweets(peers, length, nodes[i])

        rows, owner, out = engagers
        first = next_engager
        while next_engager < len(rows) and owner[next_engager] == i:
            event, row = rows[next_engager], out[next_engager]
            _event(arrays, event, cut, at, next_engager - first, row)
            _engager(arrays, peers, bits, user, events.user[event], cut, at, row)
            next_engager += 1

        overlap[:] = 0
        low, high = latest(events.of_tweet, nodes[i], cut, AUDIENCE)
        for event in events.of_tweet.items[low:high]:
            common = lookup(peers, events.user[event], bits)[0]
            while common:
                overlap[trailing_zeros(common)] += 1
                common &= common - 1

        rows, owner, out = history
        first = next_tweet
        while next_tweet < len(rows) and owner[next_tweet] == i:
            event, row = rows[next_tweet], out[next_tweet]
            other = events.tweet[event]
            _event(arrays, event, cut, at, next_tweet - first, row)
            place = position(peers, length, other)
            both, size = overlap[place], peers.size[place]
            row[_OWN] = np.log1p(np.float32(size)) / 3
            row[_OWN + 1] = np.log1p(np.float32(both))
            row[_OWN + 2] = 3 * np.sqrt(both / max(high - low, 1))
            row[_OWN + 3] = 3 * np.sqrt(both / min(size, AUDIENCE))
            _likeness(arrays.content, other, content, tweet, row)
            next_tweet += 1


@subroutine
def _event(arrays: Arrays, event: int, cut: int, at: int, rank: int, row: np.ndarray) -> None:
    row[arrays.events.kind[event]] = 1
    row[KINDS] = np.log1p(np.float32((at - arrays.events.at[event]) / MINUTE)) / 3 - 1.5
    since = events_since(arrays.events.at, arrays.recent, event, cut)
    row[KINDS + 1] = np.log(np.float32(since)) / 3 - 2
    row[KINDS + 2] = 2 / (1 + rank)


@subroutine
def _engager(
    arrays: Arrays,
    peers: PeerTable,
    bits: int,
    reader: int,
    peer: int,
    cut: int,
    at: int,
    row: np.ndarray,
) -> None:
    activity = count(arrays.events.of_user, peer, cut)
    row[_OWN] = np.log(np.float32(activity)) / 2
    row[_OWN + 1] = 2 * follows_by(arrays.follows, reader, peer, at)
    common, ahead = lookup(peers, peer, bits)
    if not common:
        return
    row[_OWN + 2] = 2 * np.log1p(strength(peers, common))
    row[_OWN + 3] = 2 * np.log1p(strength(peers, ahead))
    row[_OWN + 4] = 2 / np.sqrt(1 + trailing_zeros(common))
    both = 0
    while common:
        common &= common - 1
        both += 1
    row[_OWN + 5] = 1
    row[_OWN + 6] = np.log(np.float32(both))
    row[_OWN + 7] = 3 * both / (activity + 1)


@subroutine
def _likeness(stored: Content, other: int, content: Content, tweet: int, row: np.ndarray) -> None:
    author = content.author[tweet]
    row[_OWN + 4] = 2 * (author == stored.author[other] and author != stored.author[-1])
    row[_OWN + 5] = min(shared(content.hashtags, tweet, stored.hashtags, other), 3)
    row[_OWN + 6] = min(shared(content.domains, tweet, stored.domains, other), 3)
    if content.created_at[tweet] != UNDATED and stored.created_at[other] != UNDATED:
        apart = abs(content.created_at[tweet] - stored.created_at[other]) / MINUTE
        row[_OWN + 7] = 2 / (1 + np.log1p(np.float32(apart)))
