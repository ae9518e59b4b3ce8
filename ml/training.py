"""Choose a model on validation data, test it once, and refit it on everything before `until`."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from graph.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.catalogue import Report
from ml.examples import Examples
from ml.metrics import Metrics, by_query, measure
from ml.model import EngagementModel, Fitting, Tuning
from ml.models import MODELS
from ml.notes import lacking, notes
from ml.plan import Plan
from ml.selection import Trials
from ml.splits import Split, split
from ml.store import Card, new_card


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

    def tested(self, names: Iterable[str], test: Examples) -> dict[str, np.ndarray]:
        """Each model's scores for the test, after its refit unless that would take in the test."""
        scores = {}
        for name in names:
            trial, started = self.done[name], time.monotonic()
            if not self.split.held_out:
                trial.model.refit(self.fitting(name), self.split.everything)
                trial.seconds += time.monotonic() - started
            self.report(f"Testing {name}")
            scores[name] = trial.model.predict(self.snapshot, test.pairs)
        return scores


def train(
    snapshot: Snapshot, plan: Plan, report: Report = lambda step: None
) -> tuple[Card, EngagementModel]:
    """Train `plan.model`, or else those that fit the budget, and keep the best."""
    started = time.monotonic()
    candidates, deadline = ([plan.model], None) if plan.model else (MODELS.names(), plan.deadline())
    report("Preparing examples")
    parts = split(snapshot, plan)
    trials = EngagementTrials(snapshot, plan, parts, report)
    trials.run(candidates, deadline)
    best = trials.best(candidates)
    model, test = trials.done[best].model, parts.test()
    scores = trials.tested(dict.fromkeys([*MODELS.baselines, best]), test)
    if parts.held_out:
        model.refit(trials.fitting(best), parts.everything)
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
    return card, model
