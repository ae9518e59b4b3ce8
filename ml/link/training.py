"""Choose a model on validation data, test it once, and refit it on everything before `until`."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.core.catalogue import Report
from ml.core.challenge import verdict
from ml.core.plan import Plan
from ml.core.registry import Card, new_card
from ml.core.selection import Elsewhere, Trials
from ml.link.examples import Examples
from ml.link.metrics import Metrics, answered, by_query, measure
from ml.link.model import EngagementModel, Fitting, Setup, Tuning
from ml.link.models import MODELS
from ml.link.notes import lacking, notes
from ml.link.splits import Split, split


class EngagementTrials(Trials[EngagementModel]):
    catalogue, reserve = MODELS, 4

    def __init__(self, snapshot: Snapshot, plan: Plan, split: Split, report: Report) -> None:
        super().__init__(plan.settings, report)
        self.snapshot, self.device, self.split = snapshot, plan.device, split

    def fitting(self, name: str) -> Fitting:
        return Fitting(self.snapshot, self.reporter(name), self.device)

    def prepared(
        self, name: str, settings: Mapping[str, Any], budgeted: bool
    ) -> tuple[EngagementModel, Tuning]:
        return MODELS.kind(name)(self.split.setup, settings), Tuning(
            **vars(self.fitting(name)),
            train=self.split.train,
            valid=self.split.valid,
            tuned=lambda member: self.done[member].model,
            budgeted=budgeted,
        )

    def judged(self, model: EngagementModel) -> tuple[Metrics, np.ndarray]:
        rows = self.split.judged
        scores = model.predict(self.snapshot, rows.pairs, validating=True)
        judged = (rows, scores, self.split.setup.calibrated)
        return measure(*judged), by_query(*judged)

    def digest(self) -> str:
        parts = (self.split.train, self.split.valid)
        return json.dumps([self.split.facts, [(len(p), int(p.pairs.at.sum())) for p in parts]])

    def tested(self, names: Iterable[str], test: Examples) -> dict[str, np.ndarray]:
        """Each model's scores for the test, after its refit unless that would take in the test."""
        scores = {}
        for name in names:
            trial, started = self.done[name], time.monotonic()
            with self.isolated(name):
                if not self.split.held_out:
                    trial.model.refit(self.fitting(name), self.split.everything)
                    trial.seconds += time.monotonic() - started
                self.report(f"Testing {name}")
                scores[name] = trial.model.predict(self.snapshot, test.pairs)
        return scores


def trials_for(snapshot: Snapshot, plan: Plan, report: Report) -> EngagementTrials:
    report("Preparing examples")
    return EngagementTrials(snapshot, plan, split(snapshot, plan), report)


def train(
    snapshot: Snapshot,
    plan: Plan,
    report: Report = lambda step: None,
    elsewhere: Elsewhere | None = None,
    champion: EngagementModel | None = None,
) -> tuple[Card, EngagementModel]:
    """Train `plan.model`, or else those that fit the budget, and keep the best.

    It is set against a `champion` on what follows `plan.until`, which that must not have seen.
    """
    started = time.monotonic()
    candidates, deadline = ([plan.model], None) if plan.model else (MODELS.names(), plan.deadline())
    if plan.settings:  # A mistake in them shows before the long preparation.
        MODELS.settings(candidates, plan.settings)
    trials = trials_for(snapshot, plan, report)
    parts = trials.split
    trials.run(candidates, deadline, elsewhere)
    test = parts.test()
    scores = trials.tested([name for name in MODELS.baselines if name in trials.done], test)
    while True:  # A winner that fails in its test or refit gives way to the next best.
        best = trials.best(candidates)
        model = trials.done[best].model
        scores |= trials.tested({best} - scores.keys(), test)
        if parts.held_out and best in trials.done:
            with trials.isolated(best):
                model.refit(trials.fitting(best), parts.everything)
        if best in trials.done:
            break
        scores.pop(best, None)
    results = {name: measure(test, found, parts.setup.calibrated) for name, found in scores.items()}

    rows = {"fitted": len(parts.everything), "validation": len(parts.judged), "test": len(test)}
    card = new_card("engagement", best, time.monotonic() - started) | {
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
    if champion:
        unseen = np.full(len(test), not parts.held_out)
        theirs = champion.predict(snapshot, test[unseen].pairs)
        card["challenge"] = _challenge(test[unseen], scores[best][unseen], theirs, parts.setup)
    return card, model


def _challenge(
    rows: Examples, ours: np.ndarray, theirs: np.ndarray, setup: Setup
) -> dict[str, Any]:
    """Both are judged on the actions that both score."""
    both = 0 * (ours + theirs)
    shares = [by_query(rows, scores + both, setup.calibrated) for scores in (ours, theirs)]
    if setup.calibrated:
        actions = max(len(list(answered(rows, both))), 1)
        shares = [100 * (1 + share / actions) for share in shares]
    return verdict("engagement", "RCE" if setup.calibrated else "reciprocal rank", *shares)
