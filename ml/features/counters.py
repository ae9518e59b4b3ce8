"""How often things happened before `at`: per tweet, reader, author, pair, hashtag and so on."""

import numpy as np

from graph.batch import ACTIONS
from graph.schema import DAY
from graph.snapshot.arrays import KINDS, POSTED, SHOWN, Arrays, Content, Index, Paired
from ml.features.search import HOUR, MINUTE, below, compiled

WINDOWS = {"10m": 10 * MINUTE, "1h": HOUR, "6h": 6 * HOUR, "1d": DAY, "7d": 7 * DAY}
_SPANS = tuple(WINDOWS.values())
# A rate starts at the whole graph's, and counts that as this many impressions.
SMOOTHING = 20
MAX_ENTITIES = 8

# `pair` is the reader's events on the author's tweets, `reverse` the author's on the reader's.
KEYS = (
    *("graph", "tweet", "reader", "author", "pair", "reverse"),
    *("hashtag", "domain", "language", "link", "reader_language"),
)
_BLOCK = (
    *(f"{action}_count" for action in ACTIONS),
    "impressions",
    "posts",
    *(f"engagements_{window}" for window in WINDOWS),
    "engagements",
    "engagements_per_post",
    "seconds_since_engagement",
    *(f"{action}_rate" for action in ACTIONS),
    # Both against the whole graph, so they hold still while its rates and totals move.
    *(f"{action}_lift" for action in ACTIONS),
    "impression_share",
)
NAMES = tuple(f"{key}_{name}" for key in KEYS for name in _BLOCK)
_WIDTH = len(_BLOCK)
_RECENT, _TOTAL, _PER_POST, _SINCE, _RATES = (
    _BLOCK.index(name)
    for name in (
        "engagements_10m",
        "engagements",
        "engagements_per_post",
        "seconds_since_engagement",
        "like_rate",
    )
)
_LIFTS = _BLOCK.index("like_lift")


@compiled
def fill(
    arrays: Arrays,
    content: Content,
    users: np.ndarray,
    tweets: np.ndarray,
    nodes: np.ndarray,
    times: np.ndarray,
    cuts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write NAMES to the zeroed `out`. `cuts` is scratch space for a row a window, and one more."""
    tallies, clock = arrays.tallies, arrays.events.at
    for i in range(len(users)):
        user, tweet, at, row = users[i], tweets[i], times[i], out[i]
        author = content.author[tweet]
        for block in range(len(KEYS)):
            row[block * _WIDTH + _SINCE] = np.nan
        same_time = i > 0 and at == times[i - 1]
        if not same_time:
            cuts[0] = below(clock, 0, len(clock), at)
            for window in range(len(_SPANS)):
                cuts[window + 1] = below(clock, 0, cuts[window], at - _SPANS[window])

        # Candidates come many to a reader and time, and then share these two blocks.
        if same_time:
            _copy(out[i - 1], row, 0)
        else:
            _add_key(tallies.everything, 0, clock, at, cuts, row, 0)
        if same_time and user == users[i - 1]:
            _copy(out[i - 1], row, 2 * _WIDTH)
        else:
            _add_key(tallies.reader, user, clock, at, cuts, row, 2 * _WIDTH)
        _add_key(tallies.tweet, nodes[i], clock, at, cuts, row, _WIDTH)
        _add_key(tallies.author, author, clock, at, cuts, row, 3 * _WIDTH)
        _add_pair(tallies.reader_author, user, author, clock, at, cuts, row, 4 * _WIDTH)
        _add_pair(tallies.reader_author, author, user, clock, at, cuts, row, 5 * _WIDTH)
        _add_all(tallies.hashtag, content.hashtags, tweet, clock, at, cuts, row, 6 * _WIDTH)
        _add_all(tallies.domain, content.domains, tweet, clock, at, cuts, row, 7 * _WIDTH)
        _add_all(tallies.link, content.links, tweet, clock, at, cuts, row, 9 * _WIDTH)
        language = content.language[tweet]
        if language >= 0:
            _add_key(tallies.language, language, clock, at, cuts, row, 8 * _WIDTH)
            _add_pair(tallies.reader_language, user, language, clock, at, cuts, row, 10 * _WIDTH)
        for block in range(len(KEYS)):
            _derive(row, block * _WIDTH)


@compiled
def _copy(source: np.ndarray, row: np.ndarray, base: int) -> None:
    for column in range(base, base + _WIDTH):
        row[column] = source[column]


@compiled
def _add_all(
    tally: Index,
    entities: Index,
    tweet: int,
    clock: np.ndarray,
    at: int,
    cuts: np.ndarray,
    row: np.ndarray,
    base: int,
) -> None:
    first = entities.start[tweet]
    for place in range(first, min(entities.start[tweet + 1], first + MAX_ENTITIES)):
        _add_key(tally, entities.items[place], clock, at, cuts, row, base)


@compiled
def _add_key(
    tally: Index, key: int, clock: np.ndarray, at: int, cuts: np.ndarray, row: np.ndarray, base: int
) -> None:
    for kind in range(KINDS):
        low, high = tally.start[key * KINDS + kind], tally.start[key * KINDS + kind + 1]
        if low < high:
            _add(tally.items, low, high, kind, clock, at, cuts, row, base)


@compiled
def _add_pair(
    pair: Paired,
    user: int,
    other: int,
    clock: np.ndarray,
    at: int,
    cuts: np.ndarray,
    row: np.ndarray,
    base: int,
) -> None:
    keys = pair.keys
    low = below(keys, pair.start[user], pair.start[user + 1], other * KINDS)
    end = below(keys, low, pair.start[user + 1], (other + 1) * KINDS)
    while low < end:
        high = below(keys, low, end, keys[low] + 1)
        _add(pair.items, low, high, keys[low] % KINDS, clock, at, cuts, row, base)
        low = high


@compiled
def _add(
    items: np.ndarray,
    low: int,
    high: int,
    kind: int,
    clock: np.ndarray,
    at: int,
    cuts: np.ndarray,
    row: np.ndarray,
    base: int,
) -> None:
    """Count the events `items[low:high]`, all of one kind, into a block."""
    end = below(items, low, high, cuts[0])
    row[base + kind] += end - low
    if kind >= SHOWN or end == low:
        return
    row[base + _TOTAL] += end - low
    since = (at - clock[items[end - 1]]) / 1000
    if not row[base + _SINCE] <= since:
        row[base + _SINCE] = since
    start = end
    for window in range(len(_SPANS)):
        start = below(items, low, start, cuts[window + 1])
        row[base + _RECENT + window] += end - start


@compiled
def _derive(row: np.ndarray, base: int) -> None:
    posts, shown = row[base + POSTED], row[base + SHOWN]
    row[base + _PER_POST] = row[base + _TOTAL] / posts if posts else np.nan
    for action in range(SHOWN):
        if not row[SHOWN]:
            rate = np.nan
        elif base == 0:
            rate = row[action] / row[SHOWN]
        else:
            rate = (row[base + action] + SMOOTHING * row[_RATES + action]) / (shown + SMOOTHING)
        row[base + _RATES + action] = rate
        if not row[action]:
            row[base + _LIFTS + action] = np.nan
        else:
            row[base + _LIFTS + action] = row[base + _RATES + action] / row[_RATES + action]
    row[base + _LIFTS + SHOWN] = shown / row[SHOWN]
