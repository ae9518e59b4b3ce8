"""Split by time, tune on validation data, test once, and refit on everything before `until`."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from graph.batch import ACTIONS
from graph.clock import iso, now
from graph.errors import NotReady
from graph.schema import UNDATED
from graph.snapshot.files import Snapshot
from ml.examples import Examples, Outcomes
from ml.impressions import Impressions
from ml.metrics import Metrics, headline, measure
from ml.model import EngagementModel, Report, Setup, checked_settings, model_class
from ml.models import BASELINES, model_names
from ml.negatives import SampledNegatives
from ml.notes import notes
from ml.store import Card

MIN_EXAMPLES = 20
HELD_OUT = 0.15
END = 2**62


@dataclass(frozen=True)
class Plan:
    """Times and windows are in milliseconds. `readers` numbers the users in scope."""

    model: str | None = None
    since: int | None = None
    until: int | None = None
    seed: int = 0
    readers: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    late_profiles: bool = False
    live_window: int | None = None
    outcome_window: int | None = None


def train(
    snapshot: Snapshot, plan: Plan, report: Report = lambda step: None
) -> tuple[Card, EngagementModel]:
    """Train `plan.model`, or else every model and keep the best on validation data."""
    started, arrays = time.monotonic(), snapshot.arrays
    candidates = [plan.model] if plan.model else model_names()
    settings = checked_settings(candidates, plan.settings)

    report("Preparing examples")
    since = UNDATED if plan.since is None else plan.since
    until = snapshot.present() if plan.until is None else min(plan.until, now())
    outcomes = _outcomes(snapshot, plan, since, until)
    calibrated = isinstance(outcomes, Impressions)
    actions = tuple(np.flatnonzero(outcomes.positives >= MIN_EXAMPLES).tolist())
    setup = Setup(actions, calibrated, plan.late_profiles, plan.seed)
    # With `until`, the test is what follows it. Without, the newest events have to be held out.
    test_start = until if plan.until is not None else _last_part(outcomes.times)
    valid_start = _last_part(outcomes.times[outcomes.times < test_start])
    fitting = outcomes.examples(since, valid_start)
    valid = outcomes.examples(valid_start, test_start)
    if not (len(fitting) and len(valid)):
        raise NotReady(
            "The engagements are too close in time, or on too few tweets, to hold some out for "
            "validation; load a longer period."
        )

    def judge(model: EngagementModel, examples: Examples) -> Metrics:
        return measure(examples, model.predict(arrays, examples.pairs), calibrated=calibrated)

    def step(name: str) -> Report:
        report(f"Training {name}")
        return lambda detail: report(f"Training {name}: {detail}")

    models, validation = {}, {}
    for name in dict.fromkeys([*BASELINES, *candidates]):
        models[name] = model_class(name)(setup, settings.get(name, {}))
        models[name].tune(arrays, fitting, valid, step(name))
        validation[name] = judge(models[name], valid)
    best = max(candidates, key=lambda name: headline(validation[name]))
    shown = {name: models[name] for name in (*BASELINES, best)}

    everything = outcomes.examples(since, until)
    if plan.until is None:
        test = outcomes.examples(test_start, until, testing=True)
        tested = {name: judge(model, test) for name, model in shown.items()}
        models[best].refit(arrays, everything, step(best))
    else:
        for name, model in shown.items():
            model.refit(arrays, everything, step(name))
        report("Testing on later events")
        test = _later(snapshot, plan, outcomes, until).examples(until, END, testing=True)
        tested = {name: judge(model, test) for name, model in shown.items()}

    card = {
        "id": f"{best}-{secrets.token_hex(4)}",
        "task": "engagement",
        "name": best,
        "trained_at": iso(now()),
        "seconds": round(time.monotonic() - started, 1),
        "calibrated": calibrated,
        "actions": [ACTIONS[action] for action in actions],
        "setup": asdict(setup),
        "settings": settings[best],
        "data": {
            "since": iso(int(outcomes.times[0])),
            "validation_from": iso(valid_start),
            "test_from": iso(test_start),
            "until": iso(until),
            f"{'outcome' if calibrated else 'live'}_window_seconds": outcomes.window / 1000,
            "examples": dict(zip(ACTIONS, outcomes.positives.tolist(), strict=True)),
            "rows": {"fitted": len(everything), "validation": len(valid), "test": len(test)},
        },
        "metrics": {"validation": validation, "test": tested if tested[best] else None},
        "notes": notes(arrays, setup, everything),
    }
    return card, models[best]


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


def _later(snapshot: Snapshot, plan: Plan, fitted: Outcomes, until: int) -> Outcomes:
    """The events from `until` on, labelled in the same way as those before."""
    source = (snapshot, until, snapshot.present(), plan.readers, plan.seed, fitted.window)
    if isinstance(fitted, Impressions):
        return Impressions(*source, complete=True)
    return SampledNegatives(*source)


def _last_part(times: np.ndarray) -> int:
    """When the held-out share of the ascending `times` begins."""
    return int(times[int(len(times) * (1 - HELD_OUT))]) if len(times) else UNDATED
