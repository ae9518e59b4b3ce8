"""Compare two accounts action by action, at a cost that no item's popularity affects."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ml.analyses.coordination.matches import Acts, Spans, spans
from ml.link.features.search import below, compiled

# How many windows to either side show the rate at which a partner repeats an item.
NEARBY = 30
# Beyond this many hits, a bound takes the place of the exact tail.
EXACT_HITS = 64


class Setting(NamedTuple):
    """What surrounds each action. `share` and `floor` are chances; see `chance`."""

    item: Spans
    nearby: Spans
    crowded: np.ndarray
    share: np.ndarray
    floor: np.ndarray


class Weighed(NamedTuple):
    """For each pair, as the first account sees it."""

    weight: np.ndarray  # its posts that the partner matches
    expected: np.ndarray
    trials: np.ndarray  # its sittings with an item that the partner also has
    hits: np.ndarray  # those of them with a match
    tail: np.ndarray  # the chance of so many hits or more


def setting_of(acts: Acts, window: int, crowded: np.ndarray) -> Setting:
    """With all chances still zero."""
    item = spans(acts.item, np.zeros_like(acts.at), 0)
    nearby = spans(acts.item, acts.at, NEARBY * window)
    return Setting(item, nearby, crowded, np.zeros(len(crowded)), np.zeros(len(crowded)))


@compiled
def _count(acts: Acts, user: int, within: Spans, row: int) -> int:
    """The user's actions in the span of `row`."""
    end = acts.rows.start[user + 1]
    first = below(acts.rows.items, acts.rows.start[user], end, within.low[row])
    return below(acts.rows.items, first, end, within.high[row]) - first


@njit(cache=True, nogil=True)
def tally(
    acts: Acts, item: Spans, a: np.ndarray, b: np.ndarray, near: np.ndarray, total: np.ndarray
) -> None:
    """At each action of each `a`, add those of its `b` in the window, and on the item at all."""
    for pair in range(len(a)):
        for place in range(acts.rows.start[a[pair]], acts.rows.start[a[pair] + 1]):
            row = acts.timeline[place]
            near[row] += _count(acts, b[pair], acts.near, row)
            total[row] += _count(acts, b[pair], item, row)


@njit(cache=True, nogil=True)
def weigh(acts: Acts, setting: Setting, window: int, a: np.ndarray, b: np.ndarray) -> Weighed:
    """Quickest where equal partners `b` are adjacent."""
    size, start = len(a), acts.rows.start
    weight, trials, hits = np.zeros(size), np.zeros(size), np.zeros(size)
    expected, tail = np.zeros(size), np.zeros(size)
    holder = np.full(acts.item[-1] + 1, -1)
    chances, exactly = np.empty(len(acts.at)), np.empty(EXACT_HITS)
    for pair in range(size):
        partner = b[pair]
        if pair == 0 or partner != b[pair - 1]:
            for place in range(start[partner], start[partner + 1]):
                holder[acts.item[acts.rows.items[place]]] = partner
        counted, sittings, matched, began, last_hit = -1, 0, 0, 0, 0
        for place in range(start[a[pair]], start[a[pair] + 1]):
            row = acts.timeline[place]
            if holder[acts.item[row]] != partner:
                continue
            hit = _count(acts, partner, acts.near, row) > 0
            if hit and acts.post[row] != counted:
                weight[pair] += 1
                counted = acts.post[row]
            if setting.crowded[row]:
                expected[pair] += hit
                continue
            by_crowd = 1 - (1 - setting.share[row]) ** _count(acts, partner, setting.item, row)
            by_habit = (_count(acts, partner, setting.nearby, row) - hit) / NEARBY
            chance = min(1.0, max(by_crowd, by_habit, setting.floor[row]))
            expected[pair] += chance
            # Two people online at once can match on several posts by one coincidence.
            if sittings == 0 or acts.at[row] > began + window:
                began, chances[sittings] = acts.at[row], 0.0
                sittings += 1
            chances[sittings - 1] = min(1.0, chances[sittings - 1] + chance)
            if hit and last_hit != sittings:
                matched, last_hit = matched + 1, sittings
        trials[pair], hits[pair] = sittings, matched
        tail[pair] = _tail(chances, sittings, matched, exactly)
    return Weighed(weight, expected, trials, hits, tail)


@compiled
def _tail(chances: np.ndarray, trials: int, hits: int, exactly: np.ndarray) -> float:
    """The chance of `hits` or more in the first `trials` independent ones (Poisson binomial)."""
    mean = 0.0
    for trial in range(trials):
        mean += chances[trial]
    if hits <= mean:
        return 1.0
    if hits > len(exactly):  # Chernoff's bound
        misses = trials - hits
        spared = misses * np.log((trials - mean) / max(misses, 1))
        return float(np.exp(hits * np.log(mean / hits) + spared))
    for count in range(hits):
        exactly[count] = count == 0
    reached = 0.0
    for trial in range(trials):
        chance = chances[trial]
        reached += exactly[hits - 1] * chance
        for count in range(hits - 1, 0, -1):
            exactly[count] += (exactly[count - 1] - exactly[count]) * chance
        exactly[0] *= 1 - chance
    return reached
