"""The chance model: given what two accounts both acted on, how often would their times match?

Taking the items as given discounts activity and shared taste. The chance of a match on an item is
read from its bystanders, the other accounts on it, which discounts a post that all rush to.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from graph.core.schema import DAY
from ml.analyses.coordination.groups import components
from ml.analyses.coordination.matches import CROWD, Acts, candidates, indexed, repeaters, spans
from ml.analyses.coordination.weighing import Setting, setting_of, tally, weigh

# The false discovery rate: the share of a kind's edges that may be luck.
FALSE_SHARE = 0.01
# Imagined bystanders, none of them near, so that one or two real ones do not settle the share.
DOUBT = 4


def weighed_pairs(actions: pl.DataFrame, window: int, least: int) -> Iterator[pl.DataFrame]:
    """Yield rows of `a`, `b`, `weight`, `expected`, `tail` and `luck`, in both directions.

    `tail` is the p-value, and `luck` that times the number of pairs that had the same opportunity.
    """
    kept = repeaters(actions, least)
    item, at = actions["item"].to_numpy(), actions["at"].to_numpy()
    near, total = spans(item, at, window).others()[kept], np.bincount(item)[item[kept]] - 1
    acts = indexed(actions.filter(kept), window)
    setting = setting_of(acts, window, near > CROWD)
    own_near, own_total = _companions(acts, setting, window, least)
    # Those include the action itself.
    near, total = np.maximum(near + 1 - own_near, 0), total + 1 - own_total
    share = near / (total + DOUBT)
    usual = _usual_share(acts.item, share, (total > 0) & ~setting.crowded, window)
    floor = np.maximum((near + 1) / (total + 1 / usual), (own_near - 1) / CROWD)
    setting = setting._replace(share=share, floor=floor)

    rivals = _rivals(acts, setting, least)
    for a, b, _ in candidates(acts, setting.crowded, least):
        found = weigh(acts, setting, window, a, b)
        pairs = pl.DataFrame({"a": a, "b": b, **found._asdict(), "luck": found.tail * rivals[a]})
        yield pairs.drop("trials", "hits").filter(found.tail <= FALSE_SHARE)


def significant(pairs: pl.DataFrame) -> pl.DataFrame:
    """Benjamini and Hochberg's step-up rule, on `luck`; then again within each group found."""
    luck = np.sort(pairs["luck"].to_numpy())
    passing = luck[luck <= FALSE_SHARE * np.arange(1, len(luck) + 1)]
    strong = pl.col("luck") <= passing.max(initial=-1)
    users, ends, component = components(pairs.filter(strong))
    # A pair within a group has only that group's other pairs for rivals.
    size = np.bincount(component)
    density = np.bincount(component[ends[::2]]) / (size * (size - 1) / 2)

    def of(end: str, values: np.ndarray) -> pl.Expr:
        return pl.col(end).replace_strict(users, values, default=None, return_dtype=pl.Float64)

    inside = of("a", component) == of("b", component)
    inside &= pl.col("tail") <= FALSE_SHARE * of("a", density[component])
    return pairs.filter(strong | inside).drop("tail", "luck")


def _companions(
    acts: Acts, setting: Setting, window: int, least: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each action, those of its account and its companions: in the window, and on the item.

    A companion matches the account on at least half of their chances. They are no bystanders, or
    a ring would explain itself away on posts that nobody else touches.
    """
    near, total = np.zeros((2, len(acts.at)), np.int64)
    for a, b, _ in candidates(acts, setting.crowded, least):
        found = weigh(acts, setting, window, a, b)
        close = (a == b) | (2 * found.hits >= found.trials)
        tally(acts, setting.item, a[close], b[close], near, total)
    return near, total


def _usual_share(item: np.ndarray, share: np.ndarray, seen: np.ndarray, window: int) -> float:
    """The share of bystanders in the window on an average item; at least that of an even day."""
    count = np.bincount(item[seen])
    means = np.bincount(item[seen], share[seen])[count > 0] / count[count > 0]
    return min(1.0, max(means.sum() / max(len(means), 1), (2 * window + 1000) / DAY))


def _rivals(acts: Acts, setting: Setting, least: int) -> np.ndarray:
    """For each account, the number of pairs there would be if all had as many possible partners."""
    accounts = int(np.count_nonzero(np.diff(acts.rows.start)))
    met = (
        pl.DataFrame({"user": acts.user, "item": acts.item, "others": setting.item.others()})
        .filter(~setting.crowded)
        .unique(["user", "item"])
    )
    others = np.bincount(met["user"], met["others"], len(acts.rows.start))
    return np.clip(others / least, 1, max(accounts - 1, 1)) * accounts / 2
