"""How well a tweet and a moment suit each user, by that user's latest events before `at`."""

import numpy as np

from graph.core.schema import DAY, HOUR, MINUTE, UNDATED
from graph.snapshot.arrays import POSTED, Arrays
from ml.core.compiling import compiled, subroutine
from ml.link.audience.walks import HISTORY, LATEST, TWEET_WEIGHTS, Reached, alike, fading
from ml.link.features.search import below, follows_by, latest

NAMES = (
    *(f"likeness_{weight}_{how}" for how in ("sum", "mean", "recent") for weight in TWEET_WEIGHTS),
    "likeness_last_tweet",
    "likeness_own_posts",
    "likeness_share",
    "likeness_max",
    *(f"reader_seconds_since_action_{nth}" for nth in (1, 2, 4)),
    "reader_graph_events_since_action",
    "reader_seconds_active",
    "reader_actions_since_posting",
    "reader_actions_since_engagement",
    "newer_than_last_read",
    "habit_pause",
    "habit_time_of_day",
    "habit_minute_of_hour",
    "habit_minute_of_ten",
    "habit_tweet_age",
    "habit_place",
    "habit_lull",
    "habit_tweet_age_ratio",
    "habit_place_ratio",
    "habit_author",
    "habit_author_recent",
    "habit_language",
    "followed_engagers",
)
_WEIGHTS = len(TWEET_WEIGHTS)
_LIKENESS, _PACE, _HABIT, _AUTHOR = (
    NAMES.index(name)
    for name in (
        "likeness_last_tweet",
        "reader_seconds_since_action_1",
        "habit_pause",
        "habit_author",
    )
)


@compiled
def fill(
    arrays: Arrays,
    users: np.ndarray,
    tweet: int,
    author: int,
    created: int,
    language: int,
    at: int,
    tweets: Reached,
    out: np.ndarray,
) -> None:
    """Write NAMES to the zeroed `out` [users, NAMES]. `tweets` are those reached from `tweet`."""
    events, content = arrays.events, arrays.content
    cut = below(events.at, 0, len(events.at), at)
    first, end = latest(events.of_tweet, tweet, cut, len(events.at))
    created = at if created == UNDATED else created
    engaged = events.at[events.of_tweet.items[end - 1]] if end > first else created
    for i, user in enumerate(users):
        row = out[i]
        low, high = latest(events.of_user, user, cut, HISTORY)
        history = events.of_user.items[low:high]
        _likeness(arrays, history, at, tweets, row)
        _pace(arrays, history, cut, created, engaged, at, row[_PACE:])
        _timing(arrays, history, at - created, max(end - first, 1), at - engaged, at, row[_HABIT:])
        for event in history:
            other = events.tweet[event]
            same = content.author[other] == author and author != content.author[-1]
            row[_AUTHOR] += same / len(history)
            row[_AUTHOR + 1] += same * fading(at - events.at[event], HOUR)
            row[_AUTHOR + 2] += (content.language[other] == language >= 0) / len(history)
        if arrays.follows.of_src.start[user] < arrays.follows.of_src.start[user + 1]:
            for event in events.of_tweet.items[max(first, end - LATEST) : end]:
                if follows_by(arrays.follows, user, events.user[event], at):
                    row[_AUTHOR + 3] += fading(at - events.at[event], HOUR)


@subroutine
def _likeness(
    arrays: Arrays, history: np.ndarray, at: int, tweets: Reached, row: np.ndarray
) -> None:
    """The weights of the user's tweets: summed, averaged, and with the recent counting most."""
    events = arrays.events
    for event in history:
        reached = tweets.row[events.tweet[event]]
        weights, recent = tweets.values[reached], fading(at - events.at[event], 10 * MINUTE)
        row[_LIKENESS] = weights[0]
        row[_LIKENESS + 3] = max(row[_LIKENESS + 3], weights[7])
        if reached:
            for column in range(_WEIGHTS):
                row[column] += weights[column]
                row[_WEIGHTS + column] += weights[column] / len(history)
                row[2 * _WEIGHTS + column] += weights[column] * recent
            row[_LIKENESS + 1] += weights[0] * (events.kind[event] == POSTED)
            row[_LIKENESS + 2] += 1 / len(history)


@subroutine
def _pace(
    arrays: Arrays,
    history: np.ndarray,
    cut: int,
    created: int,
    engaged: int,
    at: int,
    row: np.ndarray,
) -> None:
    """How lately the user acted, and how often they have passed the tweet by."""
    events = arrays.events
    for column, nth in enumerate((1, 2, 4)):
        row[column] = (at - events.at[history[-nth]]) / 1000 if nth <= len(history) else np.nan
    row[3] = row[4] = row[7] = np.nan
    if len(history):
        row[3], row[4] = cut - history[-1], (at - events.at[history[0]]) / 1000
        last_read = arrays.content.created_at[events.tweet[history[-1]]]
        if last_read != UNDATED:
            row[7] = (created - last_read) / 1000
    for event in history:
        row[5] += events.at[event] > created
        row[6] += events.at[event] > engaged


@subroutine
def _timing(
    arrays: Arrays, history: np.ndarray, age: int, place: int, lull: int, at: int, row: np.ndarray
) -> None:
    """How like this one the moments were at which the user acted, and their tweets then.

    The tweet has an `age`, `place` events so far, and a `lull` since the last of those.
    """
    events, cascades = arrays.events, arrays.events.of_tweet
    for k, event in enumerate(history):
        then, other = events.at[event], events.tweet[event]
        if k:
            pause, silence = then - events.at[history[k - 1]], at - events.at[history[-1]]
            row[0] += alike(pause + 1000, silence + 1000) / len(history)
        row[1] += _in_phase(at - then, DAY, HOUR)
        row[2] += _in_phase(at - then, HOUR, MINUTE)
        row[3] += _in_phase(at - then, 10 * MINUTE, MINUTE // 4) / len(history)
        start = cascades.start[other]
        own = below(cascades.items, start, cascades.start[other + 1], event)
        own_age = then - events.at[cascades.items[start]]
        own_lull = then - events.at[cascades.items[max(own - 1, start)]]
        row[4] += alike(own_age + MINUTE, age + MINUTE) / len(history)
        row[5] += alike(own - start + 1, place + 1) / len(history)
        row[6] += alike(own_lull + 5000, lull + 5000) / len(history)
        row[7] += np.log(np.float32((age + MINUTE) / (own_age + MINUTE))) / len(history)
        row[8] += np.log(np.float32((place + 1) / (own - start + 1))) / len(history)


@subroutine
def _in_phase(span: int, period: int, width: int) -> float:
    """Near 1 where `span` is within `width` of one or more whole periods."""
    off = span % period
    return fading(min(off, period - off), width) ** 2 if 2 * span > period else 0.0
