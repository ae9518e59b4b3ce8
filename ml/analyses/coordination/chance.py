"""The chance model: given what two accounts both acted on, how often would their times match?

Taking the items as given discounts activity and shared taste. The chance of a match on an item is
read from its bystanders, the other accounts on it, which discounts a post that all rush to.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from graph.core.schema import DAY
from ml.analyses.coordination.groups import components
from ml.analyses.coordination.matches import (
    CROWD,
    ActionIndex,
    candidates,
    indexed,
    repeaters,
    spans,
)
from ml.analyses.coordination.pair_statistics import (
    ChanceModel,
    blank_model,
    compare_pairs,
    count_partner_actions,
)

# The share of a kind's edges that may be due to chance.
FALSE_DISCOVERY_RATE = 0.01
# Imagined bystanders, none of them near, so that one or two real ones do not settle the share.
PSEUDO_COUNT = 4


def tested_pairs(rows: pl.DataFrame, window: int, min_weight: int) -> Iterator[pl.DataFrame]:
    """Yield rows of `a`, `b`, `weight`, `expected`, `p_value` and `adjusted`, in both directions.

    `adjusted` is the p-value times the number of pairs that had the same opportunity.
    """
    eligible = repeaters(rows, min_weight)
    item, at = rows["item"].to_numpy(), rows["at"].to_numpy()
    near, total = spans(item, at, window).others()[eligible], np.bincount(item)[item[eligible]] - 1
    actions = indexed(rows.filter(eligible), window)
    model = blank_model(actions, window, near > CROWD)
    companions_near, companions_total = _companions(actions, model, window, min_weight)
    # Those include the action itself.
    near, total = np.maximum(near + 1 - companions_near, 0), total + 1 - companions_total
    share = near / (total + PSEUDO_COUNT)
    usual = _usual_share(actions.item, share, (total > 0) & ~model.crowded, window)
    floor = np.maximum((near + 1) / (total + 1 / usual), (companions_near - 1) / CROWD)
    model = model._replace(share=share, floor=floor)

    tests = _number_of_tests(actions, model, min_weight)
    for a, b, _ in candidates(actions, model.crowded, min_weight):
        statistics = compare_pairs(actions, model, window, a, b)
        pairs = pl.DataFrame(
            {"a": a, "b": b, **statistics._asdict(), "adjusted": statistics.p_value * tests[a]}
        )
        yield pairs.drop("trials", "hits").filter(statistics.p_value <= FALSE_DISCOVERY_RATE)


def significant(pairs: pl.DataFrame) -> pl.DataFrame:
    """Benjamini and Hochberg's step-up rule, on `adjusted`; then again within each group found."""
    adjusted = np.sort(pairs["adjusted"].to_numpy())
    passing = adjusted[adjusted <= FALSE_DISCOVERY_RATE * np.arange(1, len(adjusted) + 1)]
    strong = pl.col("adjusted") <= passing.max(initial=-1)
    users, ends, component = components(pairs.filter(strong))
    # A pair within a group has only that group's other pairs as rival tests.
    size = np.bincount(component)
    density = np.bincount(component[ends[::2]]) / (size * (size - 1) / 2)

    def of(end: str, values: np.ndarray) -> pl.Expr:
        return pl.col(end).replace_strict(users, values, default=None, return_dtype=pl.Float64)

    inside = of("a", component) == of("b", component)
    inside &= pl.col("p_value") <= FALSE_DISCOVERY_RATE * of("a", density[component])
    return pairs.filter(strong | inside).drop("p_value", "adjusted")


def _companions(
    actions: ActionIndex, model: ChanceModel, window: int, min_weight: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each action, those of its account and its companions: in the window, and on the item.

    A companion matches the account on at least half of their chances. They are no bystanders, or
    a ring would explain itself away on posts that nobody else touches.
    """
    near, total = np.zeros((2, len(actions.at)), np.int64)
    for a, b, _ in candidates(actions, model.crowded, min_weight):
        statistics = compare_pairs(actions, model, window, a, b)
        close = (a == b) | (2 * statistics.hits >= statistics.trials)
        count_partner_actions(actions, model.item, a[close], b[close], near, total)
    return near, total


def _usual_share(item: np.ndarray, share: np.ndarray, seen: np.ndarray, window: int) -> float:
    """The share of bystanders in the window on an average item; at least that of an even day."""
    count = np.bincount(item[seen])
    means = np.bincount(item[seen], share[seen])[count > 0] / count[count > 0]
    return min(1.0, max(means.sum() / max(len(means), 1), (2 * window + 1000) / DAY))


def _number_of_tests(actions: ActionIndex, model: ChanceModel, min_weight: int) -> np.ndarray:
    """For each account, the number of pairs there would be if all had as many possible partners."""
    accounts = int(np.count_nonzero(np.diff(actions.rows.start)))
    met = (
        pl.DataFrame({"user": actions.user, "item": actions.item, "others": model.item.others()})
        .filter(~model.crowded)
        .unique(["user", "item"])
    )
    others = np.bincount(met["user"], met["others"], len(actions.rows.start))
    return np.clip(others / min_weight, 1, max(accounts - 1, 1)) * accounts / 2
