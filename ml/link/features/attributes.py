"""The reader, the author and the tweet as of `at`: profiles, follows, content and pace."""

import numpy as np

from graph.core.schema import DAY, HOUR, MINUTE, UNDATED
from graph.ingest.fields import HISTORY
from graph.snapshot.arrays import (
    FACTS,
    KINDS,
    POSTED,
    Arrays,
    Events,
    History,
    Index,
    Recent,
    Tallies,
)
from ml.core.compiling import subroutine
from ml.link.features.recent import base_rows, entries, events_since, is_dead, tallied
from ml.link.features.search import below, count, follows_by, latest, observation
from ml.link.pairs import PairColumns

HALF_LIVES = {"5m": 5 * MINUTE, "30m": 30 * MINUTE, "3h": 3 * HOUR, "1d": DAY}
_LIVES = tuple(HALF_LIVES.values())
# A hub counts only with its latest engagers, which bounds the cost of a pair.
AUDIENCE = 200
_NTH = (1, 3, 10, 30)
_LAST = (20, 200, 2000)
_HASHTAG, _LINK = map(Tallies._fields.index, ("hashtag", "link"))

_PERSON = (
    *(f"profile_{name}" for name in HISTORY["User"]),
    "follower_ratio",
    "account_days",
    "followers_in_graph",
    "following_in_graph",
    "followers_per_day",
    "following_per_day",
)
NAMES = (
    *(f"{who}_{name}" for who in ("reader", "author") for name in _PERSON),
    *(f"tweet_public_{name}" for name in HISTORY["Tweet"]),
    *(f"tweet_{name}" for name in FACTS),
    "tweet_age_seconds",
    "hour_of_day",
    "author_to_reader_followers",
    "author_to_reader_account_days",
    "reader_is_author",
    "reader_is_answered",
    "reader_is_mentioned",
    "reader_follows_author",
    "author_follows_reader",
    "tweet_created_hour",
    "hashtag_lives_whole_days",
    "link_lives_whole_days",
    "author_to_reader_following",
    *(f"tweet_decayed_engagements_{life}" for life in HALF_LIVES),
    *(f"tweet_seconds_since_event_{nth}" for nth in _NTH),
    *(f"tweet_graph_events_since_event_{nth}" for nth in _NTH),
    *(f"tweet_events_in_last_{last}" for last in _LAST),
)
READER = NAMES[: len(_PERSON)]
_PROFILE, _PEOPLE = len(HISTORY["User"]), len(_PERSON)
_FACTS, _PAIR, _PACE = (
    NAMES.index(name)
    for name in ("tweet_is_reply", "tweet_age_seconds", "tweet_decayed_engagements_5m")
)


@subroutine
def fill(arrays: Arrays, pairs: PairColumns, late: bool, out: np.ndarray, column: int) -> None:
    """Write NAMES to the zeroed `out`, from `column` on.

    With `late`, a profile seen only after `at` counts too.
    """
    content, users, tweets, nodes, times = pairs
    follows, nobody = arrays.follows, arrays.content.author[-1]
    tallies, clock = arrays.tallies, arrays.events.at[: base_rows(arrays.events.at, arrays.recent)]
    for i in range(len(users)):
        user, tweet, at, row = users[i], tweets[i], times[i], out[i, column:]
        author, created = content.author[tweet], content.created_at[tweet]
        _person(arrays, user, at, late, row, 0)
        _person(arrays, author, at, late, row, _PEOPLE)
        _observed(arrays.tweet_counts, nodes[i], at, False, row, 2 * _PEOPLE)
        for fact in range(content.facts.shape[1]):
            row[_FACTS + fact] = content.facts[tweet, fact]

        row[_PAIR] = np.nan if created == UNDATED else max(at - created, 0) / 1000
        row[_PAIR + 1] = at % DAY / HOUR
        row[_PAIR + 2] = (row[_PEOPLE] + 1) / (row[0] + 1)
        row[_PAIR + 3] = row[_PEOPLE + _PROFILE + 1] - row[_PROFILE + 1]
        if user != nobody:
            row[_PAIR + 4] = user == author
            row[_PAIR + 5] = user == content.parent_author[tweet]
            for place in range(content.mentions.start[tweet], content.mentions.end[tweet]):
                row[_PAIR + 6] += content.mentions.items[place] == user
            row[_PAIR + 7] = follows_by(follows, user, author, at)
            row[_PAIR + 8] = follows_by(follows, author, user, at)
        row[_PAIR + 9] = np.nan if created == UNDATED else created % DAY / HOUR
        past = clock, below(clock, 0, len(clock), at), arrays.recent
        row[_PAIR + 10] = _lives_whole_days(
            tallies.hashtag, _HASHTAG, content.hashtags, tweet, past
        )
        row[_PAIR + 11] = _lives_whole_days(tallies.link, _LINK, content.links, tweet, past)
        row[_PAIR + 12] = (row[_PEOPLE + 1] + 1) / (row[1] + 1)
        _pace(arrays.events, arrays.recent, nodes[i], at, row)


@subroutine
def _lives_whole_days(
    tally: Index, name: int, entities: Index, tweet: int, past: tuple[np.ndarray, int, Recent]
) -> bool:
    """Whether the first and last post of one of them are whole days apart, to within an hour.

    `name` is the tally's place in `Tallies`. `past` has the events' times, and how many count.
    """
    clock, cut, recent = past
    for entity in entities.items[entities.start[tweet] : entities.end[tweet]]:
        key = entity * KINDS + POSTED
        first, end = entries(recent.added.keys, name, 0, key, 1)
        added = recent.added.at[first:end]
        oldest, newest = (added[0], added[-1]) if len(added) else (-UNDATED, UNDATED)
        first, end = tallied(tally, key)
        end = below(tally.items, first, end, cut)
        while first < end and is_dead(recent, tally.items[first]):
            first += 1
        while first < end and is_dead(recent, tally.items[end - 1]):
            end -= 1
        if first < end:
            oldest = min(oldest, clock[tally.items[first]])
            newest = max(newest, clock[tally.items[end - 1]])
        life = newest - oldest + HOUR
        if oldest < newest and life >= DAY and life % DAY <= 2 * HOUR:
            return True
    return False


@subroutine
def _observed(history: History, node: int, at: int, late: bool, row: np.ndarray, base: int) -> None:
    seen = observation(history, node, at, late)
    for column in range(history.values.shape[1]):
        row[base + column] = history.values[seen, column] if seen >= 0 else np.nan


@subroutine
def _person(arrays: Arrays, user: int, at: int, late: bool, row: np.ndarray, base: int) -> None:
    follows, created = arrays.follows, arrays.user_created_at[user]
    cut = below(follows.at, 0, len(follows.at), at)
    _observed(arrays.profiles, user, at, late, row, base)
    row[base + _PROFILE] = (row[base] + 1) / (row[base + 1] + 1)
    row[base + _PROFILE + 1] = np.nan if created == UNDATED else (at - created) / DAY
    row[base + _PROFILE + 2] = count(follows.of_dst, user, cut)
    row[base + _PROFILE + 3] = count(follows.of_src, user, cut)
    days = abs(row[base + _PROFILE + 1]) + 1
    row[base + _PROFILE + 4], row[base + _PROFILE + 5] = row[base] / days, row[base + 1] / days


@subroutine
def _pace(events: Events, recent: Recent, node: int, at: int, row: np.ndarray) -> None:
    """How fast the tweet spreads, by the clock and against all else that happens in the graph."""
    items, cut = events.of_tweet.items, below(events.at, 0, len(events.at), at)
    first, end = latest(events.of_tweet, node, cut, AUDIENCE)
    for place in range(first, end):
        if events.kind[items[place]] != POSTED:
            age = at - events.at[items[place]]
            for life in range(len(_LIVES)):
                if age < 20 * _LIVES[life]:
                    row[_PACE + life] += np.exp2(np.float32(-age / _LIVES[life]))
    base = _PACE + len(_LIVES)
    for k in range(len(_NTH)):
        place = end - _NTH[k]
        row[base + k] = row[base + len(_NTH) + k] = np.nan
        if place >= first:
            row[base + k] = (at - events.at[items[place]]) / 1000
            row[base + len(_NTH) + k] = events_since(events.at, recent, items[place], cut)
    high = end
    for k in range(len(_LAST)):
        low = max(events.of_tweet.start[node], end - _LAST[k])
        while low < high:
            middle = (low + high) >> 1
            if events_since(events.at, recent, items[middle], cut) > _LAST[k]:
                low = middle + 1
            else:
                high = middle
        row[base + 2 * len(_NTH) + k] = end - high
