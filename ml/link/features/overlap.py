"""Two hops: how the tweet and its audience so far relate to what the reader acted on before."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from graph.core.schema import HOUR, UNDATED
from graph.snapshot.arrays import Arrays, Content
from ml.core.compiling import subroutine
from ml.link.features.attributes import AUDIENCE
from ml.link.features.peers import PeerTable, fill_table, lookup, other_tweets
from ml.link.features.search import below, count, follows_by, latest, shared
from ml.link.pairs import PairColumns

NAMES = (
    "overlap_sum",
    "overlap_max",
    "overlap_tweets",
    "overlap_cosine_sum",
    "overlap_cosine_max",
    "overlap_cosine_mean",
    "overlap_cosine_recent",
    "overlap_cosine_last",
    "peers",
    "peer_share",
    "peer_strength_sum",
    "peer_strength_max",
    "peer_strength_recent",
    "peer_most_shared",
    "peer_best_fraction",
    "peer_ahead_sum",
    "peer_ahead_max",
    "peer_ahead_recent",
    "peer_seconds_since",
    "peer_best_seconds_since",
    "peer_author_strength",
    "followed_in_audience",
    "followed_following_author",
    "history_tweets",
    "history_same_author",
    "history_same_language",
    "history_shared_hashtags",
    "history_shared_domains",
    "history_typical_audience",
    "history_typical_tweet_age",
    "created_after_last_read",
    "created_after_last_action",
)
_PEERS, _FOLLOWED, _HISTORY = (
    NAMES.index(name) for name in ("peers", "followed_in_audience", "history_tweets")
)


@subroutine
def fill(
    arrays: Arrays,
    pairs: PairColumns,
    peers: PeerTable,
    overlap: np.ndarray,
    out: np.ndarray,
    column: int,
) -> None:
    """Write NAMES to the zeroed `out`, from `column` on.

    `overlap` is scratch space, a number for each of the reader's tweets.
    """
    content, users, tweets, nodes, times = pairs
    events, cut, length = arrays.events, 0, 0
    for i in range(len(users)):
        user, at, row = users[i], times[i], out[i, column:]
        if i == 0 or user != users[i - 1] or at != times[i - 1]:
            cut = below(events.at, 0, len(events.at), at)
            length = fill_table(events, user, cut, peers)
        first, end = latest(events.of_tweet, nodes[i], cut, AUDIENCE)
        audience = events.of_tweet.items[first:end]
        author = content.author[tweets[i]]
        bits = other_tweets(peers, length, nodes[i])
        overlap[:] = 0
        _peers(arrays, peers, bits, audience, author, cut, at, overlap, row)
        _overlaps(peers, length, len(audience), overlap, row)
        _followed(arrays, user, author, audience, at, row)
        _history(arrays, content, peers, bits, tweets[i], row)


@subroutine
def strength(peers: PeerTable, bits: int) -> float:
    """The sum of 1 / sqrt(audience size) over the reader's tweets whose `bits` are set."""
    total = 0.0
    while bits:
        total += 1 / np.sqrt(peers.size[trailing_zeros(bits)])
        bits &= bits - 1
    return total


@subroutine
def _peers(
    arrays: Arrays,
    peers: PeerTable,
    bits: int,
    audience: np.ndarray,
    author: int,
    cut: int,
    at: int,
    overlap: np.ndarray,
    row: np.ndarray,
) -> None:
    """A peer is in the audience and has acted on one of the reader's tweets too."""
    events, base = arrays.events, _PEERS
    row[base + 10] = row[base + 11] = np.nan
    if not bits:
        return
    for event in audience:
        peer = events.user[event]
        common, ahead = lookup(peers, peer, bits)
        if not common:
            continue
        activity = count(events.of_user, peer, cut)
        tie = strength(peers, common) / np.sqrt(activity)
        lead = strength(peers, ahead) / np.sqrt(activity)
        both = 0
        while common:
            overlap[trailing_zeros(common)] += 1
            common &= common - 1
            both += 1
        age = at - events.at[event]
        fresh = 1 / (1 + age / HOUR)
        row[base] += 1
        row[base + 2] += tie
        if tie > row[base + 3]:
            row[base + 3], row[base + 11] = tie, age / 1000
        row[base + 4] += tie * fresh
        row[base + 5] = max(row[base + 5], both)
        row[base + 6] = max(row[base + 6], both / (activity + 1))
        row[base + 7] += lead
        row[base + 8] = max(row[base + 8], lead)
        row[base + 9] += lead * fresh
        row[base + 10] = age / 1000
    row[base + 1] = row[base] / max(len(audience), 1)
    row[base + 12] = strength(peers, lookup(peers, author, bits)[0])


@subroutine
def _overlaps(
    peers: PeerTable, length: int, size: int, overlap: np.ndarray, row: np.ndarray
) -> None:
    for k in range(length):
        if overlap[k]:
            cosine = overlap[k] / np.sqrt(size * min(peers.size[k], AUDIENCE))
            row[0] += overlap[k]
            row[1] = max(row[1], overlap[k])
            row[2] += 1
            row[3] += cosine
            row[4] = max(row[4], cosine)
            row[5] += cosine / length
            row[6] += cosine / (1 + k)
            if k == 0:
                row[7] = cosine


@subroutine
def _followed(
    arrays: Arrays, user: int, author: int, audience: np.ndarray, at: int, row: np.ndarray
) -> None:
    follows = arrays.follows
    if follows.of_src.start[user] == follows.of_src.end[user]:
        return
    for event in audience:
        row[_FOLLOWED] += follows_by(follows, user, arrays.events.user[event], at)
    cut = below(follows.at, 0, len(follows.at), at)
    first, end = latest(follows.of_src, user, cut, AUDIENCE)
    for follow in follows.of_src.items[first:end]:
        row[_FOLLOWED + 1] += follows_by(follows, follows.dst[follow], author, at)


@subroutine
def _history(
    arrays: Arrays, content: Content, peers: PeerTable, bits: int, tweet: int, row: np.ndarray
) -> None:
    """How much the tweet is like the reader's others. "Typical" is a mean of logarithms."""
    stored, clock, base = arrays.content, arrays.events.at, _HISTORY
    author, language = content.author[tweet], content.language[tweet]
    row[base + 7] = row[base + 8] = np.nan
    if bits and content.created_at[tweet] != UNDATED:
        last = trailing_zeros(bits)
        if stored.created_at[peers.tweet[last]] != UNDATED:
            row[base + 7] = (
                content.created_at[tweet] - stored.created_at[peers.tweet[last]]
            ) / 1000
        row[base + 8] = (content.created_at[tweet] - clock[peers.event[last]]) / 1000
    dated = 0
    while bits:
        k = trailing_zeros(bits)
        bits &= bits - 1
        other = peers.tweet[k]
        row[base] += 1
        row[base + 1] += author == stored.author[other] and author != stored.author[-1]
        row[base + 2] += language == stored.language[other] and language >= 0
        row[base + 3] += shared(content.hashtags, tweet, stored.hashtags, other)
        row[base + 4] += shared(content.domains, tweet, stored.domains, other)
        row[base + 5] += np.log(peers.size[k])
        if stored.created_at[other] != UNDATED:
            row[base + 6] += np.log1p(
                max(clock[peers.event[k]] - stored.created_at[other], 0) / 1000
            )
            dated += 1
    for column in range(base + 1, base + 6):
        row[column] /= row[base]
    row[base + 6] /= dated
