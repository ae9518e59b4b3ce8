"""Divide what happened into rows to fit on, to choose on and to test on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from graph.core.clock import iso, now
from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import POSTED
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan
from ml.link.encodings import hashed
from ml.link.examples import Examples, Outcomes
from ml.link.impressions import Impressions
from ml.link.model import Setup
from ml.link.negatives import SampledNegatives

SplitKind = Literal["time", "random-edge", "disjoint"]

MIN_EXAMPLES = 20
HELD_OUT = 0.15
RANDOMLY_HELD_OUT = 0.1
# Of users and of tweets; a test row needs both, so about a tenth of the rows remain.
DISJOINT_PERCENT = 32
END = 2**62


@dataclass(frozen=True)
class Split:
    """Models are tuned on `train` and `valid`, compared on `judged` and refitted on `everything`.

    `judged` is the validation period with as many rivals as the test has. Where the test is held
    out of `everything`, it has to come before the refit.
    """

    setup: Setup
    train: Examples
    valid: Examples
    judged: Examples
    everything: Examples
    test: Callable[[], Examples]
    held_out: bool
    facts: dict[str, Any]


def split(snapshot: Snapshot, plan: Plan, kind: SplitKind = "time") -> Split:
    since = UNDATED if plan.since is None else plan.since
    until = snapshot.present() if plan.until is None else min(plan.until, now())
    outcomes = _outcomes(snapshot, plan, since, until)
    calibrated = isinstance(outcomes, Impressions)
    actions = tuple(np.flatnonzero(outcomes.positives >= MIN_EXAMPLES).tolist())
    setup = Setup(actions, calibrated, plan.late_profiles, plan.seed)
    facts = {
        "split": kind,
        "since": iso(int(outcomes.times[0])),
        "until": iso(until),
        f"{'outcome' if calibrated else 'live'}_window_seconds": outcomes.window / 1000,
        "examples": dict(zip(ACTIONS, outcomes.positives.tolist(), strict=True)),
    }
    everything = outcomes.examples(since, until)
    if kind == "time":
        # With `until`, the test is what follows it. Without, the newest events are held out.
        test_start = _last_part(outcomes.times) if plan.until is None else until
        valid_start = _last_part(outcomes.times[outcomes.times < test_start])
        facts |= {"validation_from": iso(valid_start), "test_from": iso(test_start)}
        train, valid = (
            outcomes.examples(since, valid_start),
            outcomes.examples(valid_start, test_start),
        )
        judged = outcomes.examples(valid_start, test_start, testing=True)

        def test() -> Examples:
            source = (
                outcomes
                if plan.until is None
                else later(snapshot, plan, until, outcomes.window, calibrated)
            )
            return source.examples(test_start, END, testing=True)

    else:
        rest, tested = (_by_chance if kind == "random-edge" else _apart)(
            snapshot, everything, setup
        )
        train, valid = _by_chance(snapshot, rest, replace(setup, seed=setup.seed + 1))
        judged, test = valid, lambda: tested
    if not (len(train) and len(valid)):
        raise NotReady(
            "The engagements are too close in time, or on too few tweets, to hold some out for "
            "validation; load a longer period."
        )
    return Split(
        setup, train, valid, judged, everything, test, plan.until is None or kind != "time", facts
    )


def _by_chance(snapshot: Snapshot, rows: Examples, setup: Setup) -> tuple[Examples, Examples]:
    """The thesis's split: a tenth of the edges, at random."""
    chance = np.random.default_rng(setup.seed).random(rows.query.max(initial=0) + 1)
    held = (chance < RANDOMLY_HELD_OUT)[rows.query]
    return rows[~held], rows[held]


def _apart(snapshot: Snapshot, rows: Examples, setup: Setup) -> tuple[Examples, Examples]:
    """Gilabert's split: the two parts share no reader and no tweet."""
    users, tweets = (
        hashed(ids, 100, str(setup.seed)) < DISJOINT_PERCENT for ids in rows.pairs.named(snapshot)
    )
    parts = rows[~users & ~tweets], rows[users & tweets]
    return parts if setup.calibrated else (_contested(parts[0]), _contested(parts[1]))


def _contested(rows: Examples) -> Examples:
    """The queries that still have their engagement and a rival."""
    engaged = np.bincount(rows.query, np.nansum(rows.labels, axis=1))
    return rows[((engaged > 0) & (np.bincount(rows.query) > 1))[rows.query]]


def _outcomes(snapshot: Snapshot, plan: Plan, since: int, until: int) -> Outcomes:
    if not len(snapshot.tweet_ids):
        raise NotReady("The graph has no tweets to learn from; run `flockgraph load` first.")
    source = (snapshot, since, until, plan.readers, plan.seed)
    impressions = Impressions(*source, plan.outcome_window, complete=plan.until is None)
    if impressions.enough and impressions.positives.max() >= MIN_EXAMPLES:
        return impressions
    sampled = SampledNegatives(*source, plan.live_window)
    if sampled.positives.max() < MIN_EXAMPLES:
        narrowed = (plan.since, plan.until, plan.live_window, plan.readers)
        cure = "load more" + (
            " or widen the options" if any(x is not None for x in narrowed) else ""
        )
        raise NotReady(
            f"Training needs {MIN_EXAMPLES} engagements of one action, each with a time or on a "
            f"tweet with one, but found {sampled.positives.max()}; {cure}."
        )
    return sampled


def later(snapshot: Snapshot, plan: Plan, start: int, window: int, calibrated: bool) -> Outcomes:
    """The events from `start` on, labelled in the same way as a model's were."""
    source = (snapshot, start, snapshot.present(), plan.readers, plan.seed, window)
    return Impressions(*source, complete=True) if calibrated else SampledNegatives(*source)


def fair_cut(snapshot: Snapshot, seen: int) -> int | None:
    """Where to end a retraining, so that it gets the older half of what followed `seen`.

    The rest, or at most the usual test's share, is left to compare the two models on.
    """
    events = snapshot.arrays.events
    times = events.at[(events.kind != POSTED) & (events.at < snapshot.present())]
    fresh = times[times >= seen]
    return max(int(fresh[len(fresh) // 2]), _last_part(times)) if len(fresh) else None


def _last_part(times: np.ndarray) -> int:
    """When the held-out share of the ascending `times` begins."""
    return int(times[int(len(times) * (1 - HELD_OUT))]) if len(times) else UNDATED
