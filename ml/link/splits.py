"""Divide what happened into rows to fit on, to choose on and to test on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from graph.core.clock import iso, now
from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import POSTED
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from ml.core.plan import Plan
from ml.link.encodings import hashed
from ml.link.examples import Examples, Outcomes
from ml.link.impressions import Impressions
from ml.link.model import Setup
from ml.link.negatives import SampledNegatives

MIN_EXAMPLES = 20
HELD_OUT = 0.15
RANDOMLY_HELD_OUT = 0.1
# Of users and of tweets; a test row needs both, so about a tenth of the rows remain.
DISJOINT_PERCENT = 32
END = 2**62


class Engagements(NamedTuple):
    """The dated engagements of a split, as in `SampledNegatives.rows`."""

    all_rows: pl.DataFrame
    valid: pl.DataFrame
    test: Callable[[], pl.DataFrame]
    test_start: int


@dataclass(frozen=True)
class Split:
    """Models are tuned on `train` and `valid`, chosen on `selection` and refitted on `all_rows`."""

    setup: Setup
    train: Examples
    valid: Examples
    # The validation period again, with as many negatives as the test has.
    selection: Examples
    all_rows: Examples
    test: Callable[[], Examples]
    # Whether `all_rows` takes in the test, so that the test has to come before the refit.
    test_is_fitted: bool
    # Its times and counts, for a card.
    summary: dict[str, Any]
    # Whole lists need a split by time, of engagements without impressions.
    engagements: Engagements | None


def split(snapshot: Snapshot, plan: Plan, kind: str = "time") -> Split:
    """Hold out the test by `time`, by `random-edge`, or with `disjoint` readers and tweets."""
    since = UNDATED if plan.since is None else plan.since
    until = snapshot.present() if plan.until is None else min(plan.until, now())
    outcomes = _outcomes(snapshot, plan, since, until)
    calibrated = isinstance(outcomes, Impressions)
    actions = tuple(np.flatnonzero(outcomes.positives >= MIN_EXAMPLES).tolist())
    setup = Setup(actions, calibrated, plan.late_profiles, plan.seed)
    summary = {
        "split": kind,
        "since": iso(int(outcomes.times[0])),
        "until": iso(until),
        f"{'outcome' if calibrated else 'live'}_window_seconds": outcomes.window / 1000,
        "examples": dict(zip(ACTIONS, outcomes.positives.tolist(), strict=True)),
    }
    all_rows, engagements = outcomes.examples(since, until), None
    if kind == "time":
        # With `until`, the test is what follows it. Without, the newest events are held out.
        test_start = _held_out_start(outcomes.times) if plan.until is None else until
        valid_start = _held_out_start(outcomes.times[outcomes.times < test_start])
        summary |= {"validation_from": iso(valid_start), "test_from": iso(test_start)}
        train = outcomes.examples(since, valid_start)
        valid = outcomes.examples(valid_start, test_start)
        selection = outcomes.examples(valid_start, test_start, testing=True)

        @cache
        def later() -> Outcomes:
            if plan.until is None:
                return outcomes
            return outcomes_from(snapshot, plan, until, outcomes.window, calibrated)

        def test() -> Examples:
            return later().examples(test_start, END, testing=True)

        if not calibrated:
            parts = _dated(outcomes, since, until), _dated(outcomes, valid_start, test_start)
            engagements = Engagements(*parts, lambda: _dated(later(), test_start, END), test_start)
    else:
        hold_out = _random_split if kind == "random-edge" else _disjoint_split
        rest, tested = hold_out(snapshot, all_rows, setup)
        train, valid = _random_split(snapshot, rest, replace(setup, seed=setup.seed + 1))
        selection, test = valid, lambda: tested
    if not (len(train) and len(valid)):
        raise NotReady(
            "The engagements are too close in time, or on too few tweets, to hold some out for "
            "validation; load a longer period."
        )
    test_is_fitted = plan.until is None or kind != "time"
    return Split(
        setup, train, valid, selection, all_rows, test, test_is_fitted, summary, engagements
    )


def _dated(outcomes: Outcomes, start: int, end: int) -> pl.DataFrame:
    return outcomes.rows.filter(pl.col("at").is_between(start, end, closed="left"), undated=False)


def _random_split(snapshot: Snapshot, rows: Examples, setup: Setup) -> tuple[Examples, Examples]:
    """The thesis's split: a tenth of the edges, at random."""
    chance = np.random.default_rng(setup.seed).random(rows.query.max(initial=0) + 1)
    held_out = (chance < RANDOMLY_HELD_OUT)[rows.query]
    return rows[~held_out], rows[held_out]


def _disjoint_split(snapshot: Snapshot, rows: Examples, setup: Setup) -> tuple[Examples, Examples]:
    """Gilabert's split: the two parts share no reader and no tweet."""
    users, tweets = (
        hashed(ids, 100, str(setup.seed)) < DISJOINT_PERCENT for ids in rows.pairs.named(snapshot)
    )
    parts = rows[~users & ~tweets], rows[users & tweets]
    return parts if setup.calibrated else (_with_negatives(parts[0]), _with_negatives(parts[1]))


def _with_negatives(rows: Examples) -> Examples:
    """The queries that still have their engagement and a negative."""
    engaged = np.bincount(rows.query, np.nansum(rows.labels, axis=1))
    return rows[((engaged > 0) & (np.bincount(rows.query) > 1))[rows.query]]


def _outcomes(snapshot: Snapshot, plan: Plan, since: int, until: int) -> Outcomes:
    """The impressions if there are enough, and else engagements with sampled negatives."""
    if not len(snapshot.tweet_ids):
        raise NotReady("The graph has no tweets to learn from; run `flockgraph load` first.")
    source = (snapshot, since, until, Cut(users=plan.scope, tweets=plan.tweets), plan.seed)
    impressions = Impressions(*source, plan.span("outcome_window"), complete=plan.until is None)
    if impressions.enough and impressions.positives.max() >= MIN_EXAMPLES:
        return impressions
    sampled = SampledNegatives(*source, plan.span("live"))
    if sampled.positives.max() < MIN_EXAMPLES:
        limits = (plan.since, plan.until, plan.span("live"), plan.scope, plan.tweets)
        widen = " or widen the options" if any(x is not None for x in limits) else ""
        raise NotReady(
            f"Training needs {MIN_EXAMPLES} engagements of one action, each with a time or on a "
            f"tweet with one, but found {sampled.positives.max()}; load more{widen}."
        )
    return sampled


def outcomes_from(
    snapshot: Snapshot, plan: Plan, start: int, window: int, calibrated: bool
) -> Outcomes:
    """The events from `start` on, labelled in the same way as a model's were."""
    source = (
        snapshot,
        start,
        snapshot.present(),
        Cut(users=plan.scope, tweets=plan.tweets),
        plan.seed,
        window,
    )
    return Impressions(*source, complete=True) if calibrated else SampledNegatives(*source)


def retraining_cutoff(snapshot: Snapshot, seen: int) -> int | None:
    """Where to end a retraining, so that it gets the older half of what followed `seen`.

    The rest, or at most the usual test's share, is left to compare the two models on.
    """
    events = snapshot.arrays.events
    times = events.at[(events.kind != POSTED) & (events.at < snapshot.present())]
    fresh = times[times >= seen]
    return max(int(fresh[len(fresh) // 2]), _held_out_start(times)) if len(fresh) else None


def _held_out_start(times: np.ndarray) -> int:
    """When the held-out share of the ascending `times` begins."""
    return int(times[int(len(times) * (1 - HELD_OUT))]) if len(times) else UNDATED
