"""Walks from a tweet through its engagers and their other tweets to other users, before `at`.

Every step takes only a node's latest events, so the cost does not grow with the graph.
"""

from typing import NamedTuple

import numpy as np

from graph.core.schema import DAY, HOUR, MINUTE
from graph.snapshot.arrays import KINDS, POSTED, SHOWN, Arrays, Events, Index
from ml.core.compiling import compiled, subroutine
from ml.link.features.search import below, count, latest

ENGAGERS, HISTORY = 50, 30
# For the very latest engagers, the users taken on each side of them in their other cascades.
LATEST, NEIGHBOURS = 20, 8
# The tweets of most weight, and the latest engagers taken from each.
RELATED, AUDIENCE = 100, 100
RECENT_EVENTS, AUTHOR_EVENTS, FOLLOWERS, HASHTAGS = 3000, 500, 250, 4

# How much another tweet's audience is like this one's, by which engagers count most.
TWEET_WEIGHTS = ("all", "latest", "last", "fresh", "together", "author", "posted", "rate")
# The signs by which users are found.
SIGNS = (
    *("active_lately", "active_today", "author_audience", "hashtag_audience", "follower"),
    *("walk", "walk_lately", "walk_per_action", "comes_after", "comes_before", "comes_with"),
    *("lag_match", "place_match", "comes_next", "due"),
)
_LATELY, _TODAY, _AUTHOR, _HASHTAG, _FOLLOWER, _WALK, _WALK_LATELY, _PER_ACTION = range(8)
_AFTER, _BEFORE, _WITH, _LAG, _PLACE, _NEXT, _DUE = range(8, len(SIGNS))
MAX_TWEETS = (ENGAGERS + 1) * HISTORY
MAX_USERS = (
    LATEST * HISTORY * (3 * NEIGHBOURS + 1)
    + RELATED * AUDIENCE
    + RECENT_EVENTS
    + (1 + HASHTAGS) * SHOWN * AUTHOR_EVENTS
    + (LATEST + 1) * FOLLOWERS
)


class Reached(NamedTuple):
    """The first `size[0]` of `nodes`, with their `values` [rows, any]. Row 0 is nobody's, all zero.

    `row` [all nodes] is each node's row. Its untouched pages take neither time nor memory.
    """

    row: np.ndarray
    nodes: np.ndarray
    values: np.ndarray
    size: np.ndarray

    @classmethod
    def empty(cls, nodes: int, most: int, columns: int) -> Reached:
        rows = min(nodes, most) + 1
        values = np.zeros((rows, columns), np.float32)
        return cls(np.zeros(nodes, np.int32), np.zeros(rows, np.int32), values, np.ones(1, int))


def walk(
    arrays: Arrays, tweet: int, author: int, hashtags: np.ndarray, at: int
) -> tuple[Reached, Reached]:
    """The tweets reached with their TWEET_WEIGHTS, and the users reached with their SIGNS."""
    events, cut = arrays.events, int(np.searchsorted(arrays.events.at, at))
    tweets = Reached.empty(len(arrays.content.author), MAX_TWEETS, len(TWEET_WEIGHTS))
    users = Reached.empty(len(arrays.user_created_at), MAX_USERS, len(SIGNS))
    _from_tweet(arrays, int(tweet), int(author), hashtags[:HASHTAGS], cut, at, tweets, users)
    weights = tweets.values[1 : tweets.size[0], :2].sum(axis=1)
    _from_related(events, 1 + np.argsort(-weights, kind="stable")[:RELATED], cut, at, tweets, users)
    return tweets, users


@subroutine
def fading(span: float, scale: float) -> float:
    """1 for no time at all, a half for `scale`, and slowly less beyond."""
    return scale / (scale + abs(span))


@subroutine
def alike(one: float, other: float) -> float:
    """1 for two equal positive numbers, and a quarter where one is twice the other."""
    return (min(one, other) / max(one, other)) ** 2


@subroutine
def _row(reached: Reached, node: int) -> int:
    """The node's row, which it gets when it is first reached."""
    if not reached.row[node]:
        reached.row[node], reached.nodes[reached.size[0]] = reached.size[0], node
        reached.size[0] += 1
    return reached.row[node]


@compiled
def _from_tweet(
    arrays: Arrays,
    tweet: int,
    author: int,
    hashtags: np.ndarray,
    cut: int,
    at: int,
    tweets: Reached,
    users: Reached,
) -> None:
    events, follows = arrays.events, arrays.follows
    for event in range(max(cut - RECENT_EVENTS, 0), cut):
        if events.kind[event] != SHOWN:
            row, age = _row(users, events.user[event]), at - events.at[event]
            users.values[row, _LATELY] += fading(age, 10 * MINUTE) ** 2
            users.values[row, _TODAY] += fading(age, DAY) ** 2
    _add_engagers(events, arrays.tallies.author, author, cut, at, users, _AUTHOR)
    for hashtag in hashtags:
        _add_engagers(events, arrays.tallies.hashtag, hashtag, cut, at, users, _HASHTAG)

    follow_cut = below(follows.at, 0, len(follows.at), at)
    first, end = latest(events.of_tweet, tweet, cut, ENGAGERS)
    # The author goes last, as one who has just engaged if nobody has.
    for nth in range(end - first + 1):
        engager, age = author, 0
        if nth < end - first:
            event = events.of_tweet.items[end - 1 - nth]
            engager, age = events.user[event], at - events.at[event]
        elif nth:
            age = at - events.at[events.of_tweet.items[first]]
        _through(events, tweet, engager, nth, age, nth == end - first, cut, at, tweets, users)
        if LATEST <= nth < end - first:
            continue
        low, high = latest(follows.of_dst, engager, follow_cut, FOLLOWERS)
        for follow in follows.of_dst.items[low:high]:
            users.values[_row(users, follows.src[follow]), _FOLLOWER] += fading(age, HOUR)


@subroutine
def _add_engagers(
    events: Events, tally: Index, key: int, cut: int, at: int, users: Reached, sign: int
) -> None:
    for action in range(SHOWN):
        first, end = latest(tally, key * KINDS + action, cut, AUTHOR_EVENTS)
        for event in tally.items[first:end]:
            users.values[_row(users, events.user[event]), sign] += fading(
                at - events.at[event], DAY
            )


@subroutine
def _through(
    events: Events,
    tweet: int,
    engager: int,
    nth: int,
    age: int,
    is_author: bool,
    cut: int,
    at: int,
    tweets: Reached,
    users: Reached,
) -> None:
    """Weigh the other tweets of the `nth` latest engager, who came `age` ago, and their users."""
    first, end = latest(events.of_user, engager, cut, HISTORY)
    share, late, fresh = 1 / np.sqrt(end - first), 1 / (1 + nth), fading(age, 10 * MINUTE)
    cascades = events.of_tweet
    for own in events.of_user.items[first:end]:
        other = events.tweet[own]
        if other == tweet:
            continue
        low, high = latest(cascades, other, cut, len(events.at))
        weights, weight = tweets.values[_row(tweets, other)], share / np.sqrt(high - low)
        weights[0] += weight / np.sqrt(ENGAGERS)
        weights[1] += weight * late
        weights[2] += weight * (nth == 0)
        weights[3] += weight * fresh
        weights[4] += weight * fading(at - age - events.at[own], 10 * MINUTE) * np.sqrt(late)
        weights[5] += weight * is_author
        weights[6] += fading(age, HOUR) * (events.kind[own] == POSTED)
        weights[7] += np.sqrt(late) / (high - low + 5)
        if nth < LATEST:
            _neighbours(events, own, low, high, nth, age, share, cut, users)


@subroutine
def _neighbours(
    events: Events,
    own: int,
    low: int,
    high: int,
    nth: int,
    age: int,
    share: float,
    cut: int,
    users: Reached,
) -> None:
    """Mark who came near an engager's event `own`, in the cascade `of_tweet.items[low:high]`.

    If that cascade were to repeat itself, those who came `age` after the engager would be due now.
    """
    cascade, late, fresh = events.of_tweet.items, 1 / (1 + nth), fading(age, 10 * MINUTE)
    place, weight = below(cascade, low, high, own), share * np.sqrt(late)
    for near in range(max(place - NEIGHBOURS, low), min(place + NEIGHBOURS + 1, high)):
        steps, lag = near - place, events.at[cascade[near]] - events.at[own]
        signs = users.values[_row(users, events.user[cascade[near]])]
        signs[_WITH] += share * fresh * fading(lag, MINUTE)
        if steps < 0:
            signs[_BEFORE] += share * late / -steps
        elif steps > 0:
            signs[_AFTER] += share * late / steps
            signs[_NEXT] += share * (steps == 1 and nth == 0)
            signs[_LAG] += weight * alike(lag + 5000, age + 5000) ** 2
            signs[_PLACE] += weight * alike(steps, nth + 1) ** 2
    due = events.at[own] + age
    middle = below(cascade, place + 1, high, below(events.at, own, cut, due))
    for event in cascade[
        max(middle - NEIGHBOURS // 2, place + 1) : min(middle + NEIGHBOURS // 2, high)
    ]:
        on_time = fading(events.at[event] - due, 10_000 + age / 20) ** 2
        users.values[_row(users, events.user[event]), _DUE] += weight * on_time


@compiled
def _from_related(
    events: Events, rows: np.ndarray, cut: int, at: int, tweets: Reached, users: Reached
) -> None:
    for row in rows:
        weight = tweets.values[row, 0] + tweets.values[row, 1]
        first, end = latest(events.of_tweet, tweets.nodes[row], cut, AUDIENCE)
        for event in events.of_tweet.items[first:end]:
            signs = users.values[_row(users, events.user[event])]
            signs[_WALK] += weight
            signs[_WALK_LATELY] += weight * fading(at - events.at[event], 30 * MINUTE)
    _share_out(events, cut, users)


@subroutine
def _share_out(events: Events, cut: int, users: Reached) -> None:
    """Divide each user's walk by their activity, since walks reach the busiest from anywhere."""
    for row in range(1, users.size[0]):
        signs = users.values[row]
        if signs[_WALK] > 0:
            actions = min(count(events.of_user, users.nodes[row], cut), HISTORY)
            signs[_PER_ACTION] = signs[_WALK] / (actions + 2)
