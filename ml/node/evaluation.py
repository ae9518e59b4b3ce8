"""Compare bot models, and scores from outside, on the same labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import NotReady, Problem
from graph.snapshot.files import Snapshot
from ml.core.catalogue import Report
from ml.core.curves import curves, leading_inputs
from ml.core.plan import Plan
from ml.link.metrics import Metrics
from ml.node.labels import FOLDS, MIN_LABELS, Labelled
from ml.node.metrics import THRESHOLD, measure
from ml.node.models import MODELS
from ml.node.notes import lacking, notes
from ml.node.training import BotTrials, accounts

# Whichever model `train bots` would keep in each run.
DEFAULT, OUTSIDE = "default", "outside"
MAX_GROUPS, MIN_GROUP = 8, 10
# So that each fold's training keeps MIN_LABELS.
MIN_FOLD_LABELS = 7


class Round(NamedTuple):
    """One training, and what it is tested on. With a `group`, that is its bots alone."""

    pool: Labelled
    test: Labelled
    seed: int
    group: str | None = None


def evaluate(
    snapshot: Snapshot,
    plan: Plan,
    names: Sequence[str] = (),
    kind: Literal["given", "folds"] | None = None,
    outside: pl.DataFrame | None = None,
    report: Report = lambda step: None,
    runs: int = FOLDS,
) -> tuple[dict[str, Any], pl.DataFrame]:
    """The results of `names`, or else of all that fit the budget, and the tested accounts.

    The given split is run with `runs` seeds. `outside` has `user_id` and `bot_score`.
    """
    report("Preparing the labelled accounts")
    snapshot, pool, test = accounts(snapshot, plan)
    if kind == "given" and not min(test.counts().values()):
        raise NotReady("The labels' test split lacks bots or humans; use --split folds.")
    kind = kind or ("given" if min(test.counts().values()) else "folds")
    every = Labelled(*map(np.concatenate, zip(pool, test, strict=True)))
    every = every.where(np.argsort(every.users))
    if kind == "given":
        rounds = [Round(pool, test, (plan.seed + run) % 2**31) for run in range(runs)]
    else:
        every.require(MIN_FOLD_LABELS)
        pool, fold = every, every.folds(plan.seed)
        rounds = [
            Round(every.where(fold != run), every.where(fold == run), (plan.seed + run) % 2**31)
            for run in range(FOLDS)
        ]
    rows = pl.concat(
        pl.DataFrame({"user_id": snapshot.user_ids[r.test.users], "bot": r.test.labels, "run": run})
        for run, r in enumerate(rounds[: 1 if kind == "given" else None])
    )
    theirs = None if outside is None else _aligned(snapshot, rows["user_id"], outside)
    groups = list(_left_out(pool, every, plan.seed))

    candidates = list(names) or MODELS.names()
    deadline = None if names else plan.deadline(1 / (len(rounds) + len(groups)))
    scores: dict[str, list[np.ndarray]] = {}
    skipped: dict[str, str] = {}
    chosen, results = [], {}
    for number, one in enumerate([*rounds, *groups], 1):
        lead = f"Run {number} of {len(rounds) + len(groups)}"
        trials = BotTrials(
            snapshot,
            replace(plan, seed=one.seed),
            one.pool,
            lambda step, lead=lead: report(f"{lead}: {step}"),  # type: ignore[misc]
        )
        trials.run(candidates, deadline)
        shown = [name for name in trials.done if name in (*MODELS.baselines, *candidates)]
        found = trials.tested(shown, one.test.users)
        chosen.append(trials.best(shown))
        # The first run settles which models fit the budget, and one that fails in any run is out.
        candidates, deadline = list(found), None
        skipped |= trials.skipped
        if number == 1:
            results = {name: _details(trials, name) for name in candidates}
        for name in trials.skipped:
            scores.pop(name, None)
            results.pop(name, None)
        if not names:
            found[DEFAULT] = found[chosen[-1]]
        if theirs is not None and one.group is None:
            found[OUTSIDE] = theirs[one.test.users]
        for name, values in found.items():
            scores.setdefault(name, []).append(values)

    for name, parts in scores.items():
        tested = [(one.test.labels, part) for one, part in zip(rounds, parts, strict=False)]
        recalls = zip(groups, parts[len(rounds) :], strict=False)
        results[name] = results.get(name, {}) | {
            **_over_runs([measure(*pair) for pair in tested]),
            "curves": {"bot": curves(*map(np.concatenate, zip(*tested, strict=True)))},
            "run_curves": [curves(*pair) for pair in tested],
            "left_out": {one.group: float((part >= THRESHOLD).mean()) for one, part in recalls},
        }
    summary = {
        "task": "bots",
        "seed": plan.seed,
        "data": {
            "split": kind,
            "runs": len(rounds),
            "labels": pool.counts(),
            "rows": {"test": rows.height},
            "groups": {one.group: len(one.test.users) for one in groups},
        },
        "best": max(candidates, key=chosen[: len(rounds)].count),
        "chosen": chosen[: len(rounds)],
        "models": results,
        "skipped": skipped,
        "notes": notes(pool),
    }
    label = pl.when(pl.col("bot") > 0).then(pl.lit("bot")).otherwise(pl.lit("human"))
    return summary, rows.select("user_id", label.alias("label"), *(["run"] * (kind == "folds")))


def _left_out(pool: Labelled, every: Labelled, seed: int) -> Iterator[Round]:
    """For each of the largest groups of bots, a training on all the others."""
    sizes = Counter(group for group in every.groups[every.labels > 0] if group)
    for group, size in sorted(sizes.most_common(MAX_GROUPS)):
        rest = pool.where(pool.groups != group)
        if size >= MIN_GROUP and min(rest.counts().values()) >= MIN_LABELS:
            yield Round(
                rest, every.where((every.groups == group) & (every.labels > 0)), seed, group
            )


def _details(trials: BotTrials, name: str) -> dict[str, Any]:
    model = trials.done[name].model
    return {
        "validation": trials.done[name].validation,
        "seconds": trials.seconds(name),
        "lacked": lacking(model),
        "training_curves": model.curves,
        "importance": {key: leading_inputs(found) for key, found in model.importance().items()},
    }


def _over_runs(runs: list[Metrics]) -> dict[str, Any]:
    figures = {name: [run["overall"][name] for run in runs] for name in runs[0]["overall"]}
    return {
        "test": {"overall": {name: float(np.mean(values)) for name, values in figures.items()}},
        "spread": {name: float(np.std(values)) for name, values in figures.items()},
        "runs": [run["overall"] for run in runs],
    }


def _aligned(snapshot: Snapshot, tested: pl.Series, outside: pl.DataFrame) -> np.ndarray:
    """The outside scores by the users' numbers."""
    outside = outside.drop_nulls()
    scores = np.full(len(snapshot.user_ids) + 1, np.nan)
    scores[snapshot.users(outside["user_id"])] = outside["bot_score"]
    if len(missing := tested.filter(np.isnan(scores[snapshot.users(tested)]))):
        raise Problem(
            f"The predictions lack {len(missing):,} of the {len(tested):,} tested accounts, such "
            f"as {missing[0]!r}; `evaluate bots --rows FILE` with the same options lists them."
        )
    return scores
