"""How often things happened before `at`: per tweet, reader, author, pair, hashtag and so on."""

from collections.abc import Iterable

import numpy as np

from graph.core.schema import DAY, HOUR, MINUTE
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import KINDS, POSTED, SHOWN, Arrays, Index, Paired, Recent, Tallies
from ml.core.compiling import subroutine
from ml.link.features.recent import base_rows, entries, is_dead, tallied
from ml.link.features.search import below, onward
from ml.link.pairs import PairColumns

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
_GRAPH, _TWEET, _READER, _AUTHOR, _PAIR, _REVERSE = range(6)
_HASHTAG, _DOMAIN, _LANGUAGE, _LINK, _READER_LANGUAGE = range(6, len(KEYS))
# For each of KEYS, the place in `Tallies` of what counts it.
_COUNTED_IN = {"graph": "everything", "pair": "reader_author", "reverse": "reader_author"}
_TALLIES = tuple(Tallies._fields.index(_COUNTED_IN.get(key, key)) for key in KEYS)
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
_RECENT, _TOTAL = _BLOCK.index("engagements_10m"), _BLOCK.index("engagements")
_PER_POST, _SINCE = _BLOCK.index("engagements_per_post"), _BLOCK.index("seconds_since_engagement")
_RATES, _LIFTS = _BLOCK.index("like_rate"), _BLOCK.index("like_lift")
_RELATIVE = 1 << len(KEYS)

# Where one key's counts go: all events' times, `at`, the number of events before `at` and before
# each window, the pair's row of features, the key's place in KEYS, and the recent segment.
type Block = tuple[np.ndarray, int, np.ndarray, np.ndarray, int, Recent]


def needs(names: Iterable[str]) -> int:
    """For `fill`: a bit for each of KEYS that `names` read, and one for rates and lifts."""
    bits = 0
    for name in set(names).intersection(NAMES):
        key, column = divmod(NAMES.index(name), _WIDTH)
        bits |= 1 << key | (_RELATIVE | 1 if column >= _RATES else 0)
    return bits


@subroutine
def fill(
    arrays: Arrays, pairs: PairColumns, needed: int, cuts: np.ndarray, out: np.ndarray
) -> None:
    """Write the `needed` NAMES to the zeroed `out`. `cuts` is scratch space for a row a window."""
    content, users, tweets, nodes, times = pairs
    tallies, clock = arrays.tallies, arrays.events.at[: base_rows(arrays.events.at, arrays.recent)]
    for i in range(len(users)):
        user, tweet, at, row = users[i], tweets[i], times[i], out[i]
        author, language = content.author[tweet], content.language[tweet]
        same_time = i > 0 and at == times[i - 1]
        if i == 0 or at < times[i - 1]:
            cuts[:] = 0
        if not same_time:
            cuts[0] = onward(clock, cuts[0], at)
            for window in range(len(_SPANS)):
                cuts[window + 1] = onward(clock, cuts[window + 1], at - _SPANS[window])

        for key in range(len(KEYS)):
            if not needed >> key & 1:
                continue
            base = key * _WIDTH
            # Candidates come many to a reader and time, and then share two blocks.
            if same_time and (key == _GRAPH or (key == _READER and user == users[i - 1])):
                _copy(out[i - 1], row, base)
                continue
            row[base + _SINCE] = np.nan
            block = clock, at, cuts, row, key, arrays.recent
            if key == _GRAPH:
                _add_key(tallies.everything, 0, block)
            elif key == _TWEET:
                _add_key(tallies.tweet, nodes[i], block)
            elif key == _READER:
                _add_key(tallies.reader, user, block)
            elif key == _AUTHOR:
                _add_key(tallies.author, author, block)
            elif key == _PAIR:
                _add_pair(tallies.reader_author, user, author, block)
            elif key == _REVERSE:
                _add_pair(tallies.reader_author, author, user, block)
            elif key == _HASHTAG:
                _add_all(tallies.hashtag, content.hashtags, tweet, block)
            elif key == _DOMAIN:
                _add_all(tallies.domain, content.domains, tweet, block)
            elif key == _LANGUAGE and language >= 0:
                _add_key(tallies.language, language, block)
            elif key == _LINK:
                _add_all(tallies.link, content.links, tweet, block)
            elif key == _READER_LANGUAGE and language >= 0:
                _add_pair(tallies.reader_language, user, language, block)
            posts = row[base + POSTED]
            row[base + _PER_POST] = row[base + _TOTAL] / posts if posts else np.nan
            if needed & _RELATIVE:
                _relate(row, base)


@subroutine
def _copy(source: np.ndarray, row: np.ndarray, base: int) -> None:
    for column in range(base, base + _WIDTH):
        row[column] = source[column]


@subroutine
def _add_all(tally: Index, entities: Index, tweet: int, block: Block) -> None:
    first = entities.start[tweet]
    for place in range(first, min(entities.end[tweet], first + MAX_ENTITIES)):
        _add_key(tally, entities.items[place], block)


@subroutine
def _add_key(tally: Index, key: int, block: Block) -> None:
    _add_recent(0, key, block)
    for kind in range(KINDS):
        low, high = tallied(tally, key * KINDS + kind)
        if low < high:
            _add(tally.items, low, high, kind, block)


@subroutine
def _add_pair(pair: Paired, user: int, other: int, block: Block) -> None:
    _add_recent(user, other, block)
    if user + 1 >= len(pair.start):
        return
    keys = pair.keys
    low = below(keys, pair.start[user], pair.start[user + 1], other * KINDS)
    end = below(keys, low, pair.start[user + 1], (other + 1) * KINDS)
    while low < end:
        high = below(keys, low, end, keys[low] + 1)
        _add(pair.items, low, high, keys[low] % KINDS, block)
        low = high


@subroutine
def _add(items: np.ndarray, low: int, high: int, kind: int, block: Block) -> None:
    """Count the events `items[low:high]`, all of one kind, into a block."""
    clock, at, cuts, row, key, recent = block
    base, end = key * _WIDTH, below(items, low, high, cuts[0])
    row[base + kind] += end - low
    if kind >= SHOWN or end == low:
        return
    row[base + _TOTAL] += end - low
    for place in range(end - 1, low - 1, -1):
        since = (at - clock[items[place]]) / 1000
        if row[base + _SINCE] <= since:
            break
        if not is_dead(recent, items[place]):
            row[base + _SINCE] = since
            break
    start = end
    for window in range(len(_SPANS)):
        start = below(items, low, start, cuts[window + 1])
        row[base + _RECENT + window] += end - start


@subroutine
def _add_recent(reader: int, other: int, block: Block) -> None:
    """Count the recent segment's added events into a block, and its removed ones out."""
    _, at, _, row, key, recent = block
    base = key * _WIDTH
    for (keys, times), sign in ((recent.added, 1), (recent.removed, -1)):
        low, end = entries(keys, _TALLIES[key], reader, other * KINDS, KINDS)
        while low < end:
            kind, high = (keys[low] & 2**31 - 1) % KINDS, below(keys, low, end, keys[low] + 1)
            row[base + kind] += sign * (high - low)
            if kind < SHOWN:
                row[base + _TOTAL] += sign * (high - low)
                since = (at - times[high - 1]) / 1000
                if sign > 0 and not row[base + _SINCE] <= since:
                    row[base + _SINCE] = since
                for window in range(len(_SPANS)):
                    start = below(times, low, high, at - _SPANS[window])
                    row[base + _RECENT + window] += sign * (high - start)
            low = high


@subroutine
def _relate(row: np.ndarray, base: int) -> None:
    """Fill in a block's rates and lifts. The whole graph's block starts at column 0."""
    shown = row[base + SHOWN]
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
