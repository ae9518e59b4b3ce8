"""Decide which signs may rank, and rank the accounts by them."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

from graph.results.anomalies import AnomalySummary, SignVerdict
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import WHOLE, Cut
from ml.analyses.anomalies.signs import THRESHOLD, Sign, measure

# Labels judge a sign once it is measured for this many of each class, and this many show it.
MIN_LABELS, MIN_SHOWN = 20, 10
# Without enough labels, what is known from public ones decides. See docs/bots.md.
_PUBLIC: dict[str, tuple[Literal["passed", "failed", "untested"], str]] = {
    "following_spike": ("failed", "On cresci-2015, most accounts in a spike are human."),
    "creation_burst": ("passed", "On cresci-2015, most accounts created in a burst are bots."),
}


class Ranking(NamedTuple):
    """`accounts` has `user_id`, `score` and each sign's value and observations, highest first."""

    accounts: pl.DataFrame
    summary: AnomalySummary


def rank_accounts(snapshot: Snapshot, cut: Cut = WHOLE) -> Ranking:
    """Rank the accounts that have any sign measured, by the sum of the ranking signs they show."""
    signs, users = measure(snapshot, cut), snapshot.tables.nodes["User"]
    # Test labels stay unseen, so that they can still judge the ranking.
    labels = users.select(pl.when(pl.col("split").ne_missing("test")).then("label")).to_series()
    verdicts = {name: _verdict(name, sign, labels) for name, sign in signs.items()}
    score, columns = np.zeros(users.height), {}
    for name, sign in signs.items():
        if verdicts[name]["ranks"]:
            score += _points(sign)
        columns[name] = pl.Series(sign.value, nan_to_null=True).round(4)
        columns[f"{name}_observations"] = pl.Series(sign.observations).cast(pl.Int64)
    accounts = (
        pl.DataFrame({"user_id": users["key"], "score": score.round(4), **columns})
        .filter(pl.any_horizontal(pl.col(*signs).is_not_null()))
        .sort("score", descending=True, maintain_order=True)
    )
    flagged = int(np.count_nonzero(score))
    return Ranking(accounts, {"assessed": accounts.height, "flagged": flagged, "signs": verdicts})


def _points(sign: Sign) -> np.ndarray:
    return np.where(sign.value >= THRESHOLD, sign.value, 0)


def _verdict(name: str, sign: Sign, labels: pl.Series) -> SignVerdict:
    """A sign passes if it ranks bots above humans, by Mann and Whitney's test at 5%."""
    measured, shown = ~np.isnan(sign.value), sign.value >= THRESHOLD
    bots, humans = (measured & labels.eq_missing(label).to_numpy() for label in ("bot", "human"))
    counts = {
        "bots": int(bots.sum()),
        "humans": int(humans.sum()),
        "shown": int((shown & (bots | humans)).sum()),
        "bots_shown": int((shown & bots).sum()),
    }
    verdict, why = _PUBLIC.get(name, ("untested", "No labelled accounts have been measured on it."))
    enough = min(counts["bots"], counts["humans"]) >= MIN_LABELS and counts["shown"] >= MIN_SHOWN
    labelled = None
    if enough:
        test = mannwhitneyu(_points(sign)[bots], _points(sign)[humans], alternative="greater")
        verdict = "passed" if test.pvalue < 0.05 else "failed"
        why = (
            f"Of this graph's labelled accounts, {shown[bots].mean():.1%} of bots "
            f"and {shown[humans].mean():.1%} of humans show it."
        )
        labelled = counts | {"auc": round(test.statistic / counts["bots"] / counts["humans"], 4)}
    return {
        "ranks": verdict != "failed",
        "verdict": verdict,
        "why": why,
        "measured": int(measured.sum()),
        "shown": int(shown.sum()),
        "labelled": labelled,
    }
