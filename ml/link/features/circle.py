"""A reader's circle: their latest tweets, and everyone else who acted on those before `at`.

It is built once for a reader and time, and then each candidate's audience is looked up in it.
"""

import threading
from typing import NamedTuple

import numpy as np

from graph.snapshot.arrays import Events
from ml.link.features.search import compiled, count, latest, wide
from ml.link.features.standing import AUDIENCE

# At most 63: each of these tweets has a bit of an int64.
HISTORY = 50
_SLOTS = 1 << 15
_FREE = -1
_threads = threading.local()


class Circle(NamedTuple):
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
    def scratch(cls) -> Circle:
        """This thread's own, since touching fresh pages would cost more than filling them."""
        if not hasattr(_threads, "circle"):
            _threads.circle = cls(
                event=np.empty(HISTORY, np.int32),
                tweet=np.empty(HISTORY, np.int32),
                size=np.empty(HISTORY, np.int32),
                user=np.empty(_SLOTS, np.int32),
                shared=np.empty(_SLOTS, np.int64),
                ahead=np.empty(_SLOTS, np.int64),
                last=np.empty(1, np.int64),
            )
        circle: Circle = _threads.circle
        return circle


@compiled
def gather(events: Events, reader: int, cut: int, circle: Circle) -> int:
    """Fill `circle` from the events below row `cut`, and return the number of its tweets."""
    first, end = latest(events.of_user, reader, cut, HISTORY)
    found = people = 0
    for place in range(end - 1, first - 1, -1):
        own = events.of_user.items[place]
        tweet = events.tweet[own]
        if position(circle, found, tweet) < 0:
            circle.event[found], circle.tweet[found] = own, tweet
            circle.size[found] = count(events.of_tweet, tweet, cut)
            people += min(circle.size[found], AUDIENCE)
            found += 1
    slots = 64
    while slots < min(4 * people, _SLOTS):
        slots *= 2
    circle.last[0], circle.user[:slots] = slots - 1, _FREE
    for place in range(found):
        own, tweet = circle.event[place], circle.tweet[place]
        low, high = latest(events.of_tweet, tweet, cut, AUDIENCE)
        for other in events.of_tweet.items[low:high]:
            user = events.user[other]
            if user == reader:
                continue
            slot = _slot(circle, user)
            if circle.user[slot] == _FREE:
                circle.user[slot], circle.shared[slot], circle.ahead[slot] = user, 0, 0
            circle.shared[slot] |= 1 << place
            if events.at[other] < events.at[own]:
                circle.ahead[slot] |= 1 << place
    return found


@compiled
def position(circle: Circle, found: int, tweet: int) -> int:
    """Where `tweet` stands among the reader's, or -1."""
    for place in range(found):
        if circle.tweet[place] == tweet:
            return place
    return -1


@compiled
def others(circle: Circle, found: int, tweet: int) -> int:
    """The bits of the reader's tweets but `tweet`, whose audience would only overlap itself."""
    own = position(circle, found, tweet)
    return ((1 << found) - 1) & ~(1 << own if own >= 0 else 0)


@compiled
def ties(circle: Circle, user: int, bits: int) -> tuple[int, int]:
    """`shared` and `ahead` of a user, within `bits`."""
    if bits:
        slot = _slot(circle, user)
        if circle.user[slot] == user:
            return circle.shared[slot] & bits, circle.ahead[slot] & bits
    return 0, 0


@compiled
def _slot(circle: Circle, user: int) -> int:
    slot = (wide(user) * 2654435761 >> 12) & circle.last[0]
    while circle.user[slot] != _FREE and circle.user[slot] != user:
        slot = (slot + 1) & circle.last[0]
    return slot
