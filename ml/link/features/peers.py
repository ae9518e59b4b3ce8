"""A reader's latest tweets, and their peers: everyone else who acted on those before `at`.

The table is built once for a reader and time, and each candidate's audience is looked up in it.
"""

import threading
from typing import NamedTuple

import numpy as np

from graph.snapshot.arrays import Events
from ml.core.compiling import subroutine, wide
from ml.link.features.attributes import AUDIENCE
from ml.link.features.search import count, latest

# At most 63: each of these tweets has a bit of an int64.
HISTORY = 50
_SLOTS = 1 << 15
_FREE = -1
_threads = threading.local()


class PeerTable(NamedTuple):
    """`event`, `tweet` and `size` (of its audience) describe the reader's tweets, newest first.

    The rest is a hash table from a user to the bits of the tweets that they acted on (`shared`),
    and of those on which they acted before the reader did (`ahead`). It uses the slots up to
    `last[0]`, as few as will do, which then stay in the processor's cache.
    """

    event: np.ndarray
    tweet: np.ndarray
    size: np.ndarray
    user: np.ndarray
    shared: np.ndarray
    ahead: np.ndarray
    last: np.ndarray

    @classmethod
    def scratch(cls) -> PeerTable:
        """This thread's own, since touching fresh pages would cost more than filling them."""
        if not hasattr(_threads, "peers"):
            _threads.peers = cls(
                event=np.empty(HISTORY, np.int32),
                tweet=np.empty(HISTORY, np.int32),
                size=np.empty(HISTORY, np.int32),
                user=np.empty(_SLOTS, np.int32),
                shared=np.empty(_SLOTS, np.int64),
                ahead=np.empty(_SLOTS, np.int64),
                last=np.empty(1, np.int64),
            )
        peers: PeerTable = _threads.peers
        return peers


@subroutine
def fill_table(events: Events, reader: int, cut: int, peers: PeerTable) -> int:
    """Fill `peers` from the events below row `cut`, and return the number of its tweets."""
    first, end = latest(events.of_user, reader, cut, HISTORY)
    length = engagers = 0
    for place in range(end - 1, first - 1, -1):
        own = events.of_user.items[place]
        tweet = events.tweet[own]
        if position(peers, length, tweet) < 0:
            peers.event[length], peers.tweet[length] = own, tweet
            peers.size[length] = count(events.of_tweet, tweet, cut)
            engagers += min(peers.size[length], AUDIENCE)
            length += 1
    slots = 64
    while slots < min(4 * engagers, _SLOTS):
        slots *= 2
    peers.last[0], peers.user[:slots] = slots - 1, _FREE
    for place in range(length):
        own, tweet = peers.event[place], peers.tweet[place]
        low, high = latest(events.of_tweet, tweet, cut, AUDIENCE)
        for other in events.of_tweet.items[low:high]:
            user = events.user[other]
            if user == reader:
                continue
            slot = _slot(peers, user)
            if peers.user[slot] == _FREE:
                peers.user[slot], peers.shared[slot], peers.ahead[slot] = user, 0, 0
            peers.shared[slot] |= 1 << place
            if events.at[other] < events.at[own]:
                peers.ahead[slot] |= 1 << place
    return length


@subroutine
def position(peers: PeerTable, length: int, tweet: int) -> int:
    """Where `tweet` stands among the reader's, or -1."""
    for place in range(length):
        if peers.tweet[place] == tweet:
            return place
    return -1


@subroutine
def other_tweets(peers: PeerTable, length: int, tweet: int) -> int:
    """The bits of the reader's tweets but `tweet`, whose audience would only overlap itself."""
    own = position(peers, length, tweet)
    return ((1 << length) - 1) & ~(1 << own if own >= 0 else 0)


@subroutine
def lookup(peers: PeerTable, user: int, bits: int) -> tuple[int, int]:
    """`shared` and `ahead` of a user, within `bits`."""
    if bits:
        slot = _slot(peers, user)
        if peers.user[slot] == user:
            return peers.shared[slot] & bits, peers.ahead[slot] & bits
    return 0, 0


@subroutine
def _slot(peers: PeerTable, user: int) -> int:
    slot = (wide(user) * 2654435761 >> 12) & peers.last[0]
    while peers.user[slot] != _FREE and peers.user[slot] != user:
        slot = (slot + 1) & peers.last[0]
    return slot
