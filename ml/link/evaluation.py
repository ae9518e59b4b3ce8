"""Compare models, and scores from outside, on the same test rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from graph.core.errors import NotReady, Problem
from graph.ingest.batch import ACTIONS, filled
from graph.snapshot.files import Snapshot
from ml.core.catalogue import Report
from ml.core.curves import curves, leading_inputs
from ml.core.plan import Plan
from ml.link import features
from ml.link.examples import Examples
from ml.link.metrics import answered, intervals, measure
from ml.link.models import MODELS
from ml.link.notes import lacking, notes
from ml.link.splits import SplitKind, split
from ml.link.training import EngagementTrials

OUTSIDE = "outside"
FOLLOWER_GROUPS = 5


def evaluate(
    snapshot: Snapshot,
    plan: Plan,
    names: Sequence[str] = (),
    kind: SplitKind = "time",
    outside: pl.DataFrame | None = None,
    report: Report = lambda step: None,
) -> tuple[dict[str, Any], pl.DataFrame]:
    """The results of `names`, or else of all that fit the budget, and the test rows with labels.

    `outside` has `user_id`, `tweet_id`, `at` and a column for each action that it scores.
    """
    candidates, deadline = (names, None) if names else (MODELS.names(), plan.deadline())
    report("Preparing examples")
    parts = split(snapshot, plan, kind)
    test, setup = parts.test(), parts.setup
    if not np.nansum(test.labels[:, setup.actions]):
        raise NotReady(
            "There is no engagement to test on; choose an earlier --until, or load more."
        )
    rows = test.pairs.named(snapshot).with_columns(
        *(
            pl.Series(a, test.labels[:, n], nan_to_null=True).cast(pl.Int8)
            for n, a in enumerate(ACTIONS)
        ),
        at=test.pairs.at,
        query=test.query,
    )
    theirs = {} if outside is None else {OUTSIDE: _aligned(rows, outside)}

    trials = EngagementTrials(snapshot, plan, parts, report)
    trials.run(candidates, deadline)
    shown = [name for name in trials.done if name in (*MODELS.baselines, *candidates)]
    groups = _groups(snapshot, test, plan)
    results: dict[str, dict[str, Any]] = {}
    for name, scores in (trials.tested(shown, test) | theirs).items():
        report(f"Measuring {name}")
        results[name] = {
            "test": measure(test, scores, setup.calibrated),
            "intervals": intervals(test, scores, setup.calibrated, plan.seed),
            "groups": {
                g: measure(test[kept], scores[kept], setup.calibrated) for g, kept in groups.items()
            },
            "curves": {
                action: curves(labels, score) for action, _, labels, score in answered(test, scores)
            },
        }
        if trial := trials.done.get(name):
            model = trial.model
            results[name] |= {
                "validation": trial.validation,
                "seconds": trials.seconds(name),
                "lacked": lacking(snapshot, model),
                "training_curves": model.curves,
                "importance": {
                    action: leading_inputs(found) for action, found in model.importance().items()
                },
                "paper_metrics": model.own_metrics(snapshot, test),
            }
    sizes = {"train": len(parts.train), "validation": len(parts.judged), "test": len(test)}
    summary = {
        "task": "engagement",
        "calibrated": setup.calibrated,
        "seed": plan.seed,
        "data": parts.facts
        | {"rows": sizes, "groups": {g: int(k.sum()) for g, k in groups.items()}},
        "best": trials.best(shown),
        "models": results,
        "skipped": trials.skipped,
        "notes": notes(snapshot.arrays, setup, parts.everything),
    }
    return summary, rows.select("query", "user_id", "tweet_id", "at", *ACTIONS)


def _aligned(rows: pl.DataFrame, outside: pl.DataFrame) -> np.ndarray:
    keys = ["user_id", "tweet_id", *([] if outside["at"].has_nulls() else ["at"])]
    given = [column.name for column in filled(outside.select(ACTIONS))]
    found = rows.select(keys).join(
        outside.select(*keys, *ACTIONS).unique(keys, keep="last"),
        on=keys,
        how="left",
        maintain_order="left",
    )
    missing = found.filter(pl.any_horizontal(pl.col(given).is_null()) if given else True)
    if missing.height:
        raise Problem(
            f"The predictions lack {missing.height:,} of the {rows.height:,} test rows, such as "
            f"user {missing['user_id'][0]!r} with tweet {missing['tweet_id'][0]!r}; "
            "`evaluate --rows FILE` with the same options lists them."
        )
    return found.select(pl.col(ACTIONS).cast(pl.Float64)).to_numpy()


def _groups(snapshot: Snapshot, test: Examples, plan: Plan) -> dict[str, np.ndarray]:
    """Masks of whole queries: fifths by the author's followers, and readers with no history."""
    names = ["author_profile_followers_count", "reader_engagements", "reader_posts"]
    values = features.compute(snapshot.arrays, test.pairs, names, late_profiles=plan.late_profiles)
    # A query's first row is its impression or its real engagement.
    _, first, place = np.unique(test.query, return_index=True, return_inverse=True)
    followers, groups = values[first, 0], {}
    if len(known := followers[~np.isnan(followers)]):
        edges = np.unique(
            np.quantile(known, np.arange(FOLLOWER_GROUPS) / FOLLOWER_GROUPS, method="lower")
        )
        for low, high in zip(edges, [*edges[1:], np.inf], strict=True):
            span = f"{low:,.0f} or more" if np.isinf(high) else f"{low:,.0f}–{high - 1:,.0f}"
            groups[f"authors with {span} followers"] = ((followers >= low) & (followers < high))[
                place
            ]
    cold = (values[first, 1:].sum(axis=1) == 0)[place]
    groups |= {"cold readers": cold, "readers with a history": ~cold}
    return {name: kept for name, kept in groups.items() if kept.any()}
