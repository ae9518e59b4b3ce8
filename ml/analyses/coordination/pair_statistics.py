"""Compare two accounts action by action, at a cost that no item's popularity affects."""

from typing import NamedTuple

import numpy as np

from ml.analyses.coordination.matches import ActionIndex, Spans, spans
from ml.core.compiling import allocating, compiled, subroutine
from ml.link.features.search import below

# How many windows to either side show the rate at which a partner repeats an item.
NEARBY = 30
# Beyond this many hits, a bound takes the place of the exact tail.
EXACT_HITS = 64


class ChanceModel(NamedTuple):
    """What the chance model knows of each action. All arrays are [actions]."""

    item: Spans  # all actions on the same item
    nearby: Spans  # those of them within NEARBY windows
    crowded: np.ndarray  # whether it is part of a viral moment, where a match proves nothing
    share: np.ndarray  # the share of the item's bystanders that fall in its window
    floor: np.ndarray  # the least chance of a match that is assumed


class PairStatistics(NamedTuple):
    """Arrays [pairs], as seen from the first account.

    A sitting is a run of that account's actions within one window.
    """

    weight: np.ndarray  # its posts that the partner matches
    expected: np.ndarray
    trials: np.ndarray  # its sittings with an item that the partner also has
    hits: np.ndarray  # those of them with a match
    p_value: np.ndarray  # the chance of so many hits or more


def blank_model(actions: ActionIndex, window: int, crowded: np.ndarray) -> ChanceModel:
    """The chance model of these actions, with `share` and `floor` still zero."""
    item = spans(actions.item, np.zeros_like(actions.at), 0)
    nearby = spans(actions.item, actions.at, NEARBY * window)
    return ChanceModel(item, nearby, crowded, np.zeros(len(crowded)), np.zeros(len(crowded)))


@subroutine
def _count(actions: ActionIndex, user: int, within: Spans, row: int) -> int:
    """The user's actions in the span of `row`."""
    end = actions.rows.start[user + 1]
    first = below(actions.rows.items, actions.rows.start[user], end, within.low[row])
    return below(actions.rows.items, first, end, within.high[row]) - first


@allocating
def count_partner_actions(
    actions: ActionIndex,
    item: Spans,
    a: np.ndarray,
    b: np.ndarray,
    near: np.ndarray,
    total: np.ndarray,
) -> None:
    """At each action of each `a`, add those of its `b` in the window, and on the item at all."""
    for pair in range(len(a)):
        for place in range(actions.rows.start[a[pair]], actions.rows.start[a[pair] + 1]):
            row = actions.timeline[place]
            near[row] += _count(actions, b[pair], actions.near, row)
            total[row] += _count(actions, b[pair], item, row)


@allocating
def compare_pairs(
    actions: ActionIndex, model: ChanceModel, window: int, a: np.ndarray, b: np.ndarray
) -> PairStatistics:
    """Count the matches of each pair of accounts `a[k]`, `b[k]`, and test them against chance.

    It is quickest where equal partners `b` are adjacent.
    """
    size, start = len(a), actions.rows.start
    weight, trials, hits = np.zeros(size), np.zeros(size), np.zeros(size)
    expected, p_value = np.zeros(size), np.zeros(size)
    holder = np.full(actions.item[-1] + 1, -1)
    chances, exactly = np.empty(len(actions.at)), np.empty(EXACT_HITS)
    for pair in range(size):
        partner = b[pair]
        if pair == 0 or partner != b[pair - 1]:
            for place in range(start[partner], start[partner + 1]):
                holder[actions.item[actions.rows.items[place]]] = partner
        counted, sittings, matched, began, last_hit = -1, 0, 0, 0, 0
        for place in range(start[a[pair]], start[a[pair] + 1]):
            row = actions.timeline[place]
            if holder[actions.item[row]] != partner:
                continue
            hit = _count(actions, partner, actions.near, row) > 0
            if hit and actions.post[row] != counted:
                weight[pair] += 1
                counted = actions.post[row]
            if model.crowded[row]:
                expected[pair] += hit
                continue
            by_crowd = 1 - (1 - model.share[row]) ** _count(actions, partner, model.item, row)
            by_habit = (_count(actions, partner, model.nearby, row) - hit) / NEARBY
            chance = min(1.0, max(by_crowd, by_habit, model.floor[row]))
            expected[pair] += chance
            # Two people online at once can match on several posts by one coincidence.
            if sittings == 0 or actions.at[row] > began + window:
                began, chances[sittings] = actions.at[row], 0.0
                sittings += 1
            chances[sittings - 1] = min(1.0, chances[sittings - 1] + chance)
            if hit and last_hit != sittings:
                matched, last_hit = matched + 1, sittings
        trials[pair], hits[pair] = sittings, matched
        p_value[pair] = _poisson_binomial_tail(chances, sittings, matched, exactly)
    return PairStatistics(weight, expected, trials, hits, p_value)


@compiled
def _poisson_binomial_tail(
    chances: np.ndarray, trials: int, hits: int, exactly: np.ndarray
) -> float:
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
