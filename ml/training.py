"""Choose a model on validation data, test it once, and refit it on everything before `until`."""

import secrets
import time
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np

from graph.batch import ACTIONS
from graph.clock import iso, now
from graph.snapshot.files import Snapshot
from ml.examples import Examples
from ml.metrics import measure
from ml.model import EngagementModel, Report, checked_settings
from ml.models import BASELINES, model_names
from ml.notes import lacking, notes
from ml.selection import Trials
from ml.splits import Plan, split
from ml.store import Card


def train(
    snapshot: Snapshot, plan: Plan, report: Report = lambda step: None
) -> tuple[Card, EngagementModel]:
    """Train `plan.model`, or else those that fit the budget, and keep the best."""
    started = time.monotonic()
    candidates = [plan.model] if plan.model else model_names()
    checked_settings(candidates, plan.settings)
    report("Preparing examples")
    parts = split(snapshot, plan)
    trials = Trials(snapshot, plan, parts, report)
    trials.run(
        candidates, None if plan.model or plan.budget is None else started + plan.budget / 1000
    )
    best = trials.best(candidates)
    model, test = trials.done[best].model, parts.test()
    scores = tested(trials, dict.fromkeys([*BASELINES, best]), test)
    if parts.held_out:
        model.refit(trials.fitting(best), parts.everything)
    results = {name: measure(test, found, parts.setup.calibrated) for name, found in scores.items()}

    rows = {"fitted": len(parts.everything), "validation": len(parts.judged), "test": len(test)}
    card = {
        "id": f"{best}-{secrets.token_hex(4)}",
        "task": "engagement",
        "name": best,
        "trained_at": iso(now()),
        "seconds": round(time.monotonic() - started, 1),
        "calibrated": parts.setup.calibrated,
        "actions": [ACTIONS[action] for action in parts.setup.actions],
        "setup": asdict(parts.setup),
        "settings": model.settings.model_dump(),
        "data": parts.facts | {"rows": rows},
        "metrics": {
            "validation": {name: trial.validation for name, trial in trials.done.items()},
            "test": results if results[best] else None,
        },
        "skipped": trials.skipped,
        "lacked": lacking(snapshot, model),
        "notes": notes(snapshot.arrays, parts.setup, parts.everything),
    }
    return card, model


def tested(trials: Trials, names: Iterable[str], test: Examples) -> dict[str, np.ndarray]:
    """Each model's scores for the test, after its refit unless that would take in the test."""
    scores = {}
    for name in names:
        trial, started = trials.done[name], time.monotonic()
        if not trials.split.held_out:
            trial.model.refit(trials.fitting(name), trials.split.everything)
            trial.seconds += time.monotonic() - started
        trials.report(f"Testing {name}")
        scores[name] = trial.model.predict(trials.snapshot, test.pairs)
    return scores
