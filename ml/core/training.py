"""Choose a model on validation data, test it once, and refit it on all that it may learn from."""

import time
from typing import Any

import numpy as np

from graph.snapshot.files import Snapshot
from ml.core.candidate import Report, Stored
from ml.core.plan import Plan
from ml.core.registry import new_card
from ml.core.results import Card, Challenge
from ml.core.selection import RemoteTuner, Trials, candidates
from ml.core.task import Task


def train(
    task: Task,
    snapshot: Snapshot,
    plan: Plan,
    report: Report = lambda step: None,
    remote: RemoteTuner | None = None,
    champion: Any = None,
) -> tuple[Card, Stored]:
    """Train `plan.model`, or else those that fit the budget. Returns the best with its card.

    With `champion`, an earlier predictor of the task, the card says which of the two is better.
    """
    started = time.monotonic()
    names = candidates(task, [plan.model] if plan.model else [], plan.settings)
    report("Preparing examples")
    experiment = task.experiment(snapshot, plan)
    trials = Trials(task, experiment, plan.settings, report)
    if not plan.model:
        trials.skip_without_inputs(name for name in task.models.paper_names() if name in names)
    trials.tune(names, None if plan.model else plan.deadline(started), remote)

    scores, best = trials.test(task.models.baselines), ""
    while best not in trials.tuned:  # A winner that fails in its test or refit gives way.
        best = trials.best(names)
        scores |= trials.test({best} - scores.keys())
        if not experiment.refits_before_test:
            trials.refit(best)
    test = {name: experiment.measure(scores[name]) for name in scores if name in trials.tuned}

    model = trials.tuned[best].model
    card = new_card(task.name, best, time.monotonic() - started) | experiment.card()
    card |= {
        "settings": model.settings.model_dump(),
        "metrics": {
            "validation": {name: trial.validation for name, trial in trials.tuned.items()},
            "test": test if test[best] else None,
        },
        "skipped": trials.skipped,
        "lacked": experiment.missing_inputs(model),
    }
    card |= experiment.details(model, scores[best])
    if champion:
        card["challenge"] = _verdict(task, *experiment.challenge(model, scores[best], champion))
    return card, experiment.predictor(model)


def _verdict(task: Task, metric: str, challenger: np.ndarray, champion: np.ndarray) -> Challenge:
    """Whether the new model wins, from what `Experiment.challenge` returns."""
    outcomes = len(challenger)
    if outcomes < task.min_outcomes:
        why = f"Only {outcomes} recent outcomes were new to both, of {task.min_outcomes} needed."
        return Challenge(outcomes=outcomes, won=False, why=why)
    new, active = float(challenger.mean()), float(champion.mean())
    why = (
        f"On {outcomes:,} recent outcomes that neither had seen, its {metric} was "
        f"{new:.3f} and the active model's {active:.3f}."
    )
    return Challenge(outcomes=outcomes, won=new > active, challenger=new, champion=active, why=why)
