"""Tune candidates within a time budget, and choose one on validation data."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graph.errors import NotReady
from graph.snapshot.files import Snapshot
from ml.metrics import Metrics, by_query, headline, measure
from ml.model import EngagementModel, Fitting, Report, Tuning, checked_settings, model_class
from ml.models import BASELINES
from ml.splits import Plan, Split

# Its time is the measure of every other model's, so it is always tried.
YARDSTICK = "graph-gbt"
# The time kept back for refitting and testing the winner, by that measure.
RESERVE = 4
# A lead of fewer standard errors than this is a tie.
NOISE = 0.5


@dataclass
class Trial:
    """`seconds` is the model's own tuning, without that of the models it builds on."""

    model: EngagementModel
    seconds: float
    validation: Metrics
    by_query: np.ndarray


class Trials:
    """Tunes each model once, and keeps the reason for each that it passes over."""

    def __init__(self, snapshot: Snapshot, plan: Plan, split: Split, report: Report) -> None:
        self.snapshot, self.plan, self.split, self.report = snapshot, plan, split, report
        self.done: dict[str, Trial] = {}
        self.skipped: dict[str, str] = {}

    def run(self, names: Sequence[str], deadline: float | None) -> None:
        """Tune the baselines, and those of `names` that fit before the monotonic `deadline`."""
        settings = checked_settings(names, self.plan.settings)
        wanted = [needed for name in names for needed in (*model_class(name).members, name)]
        for name in dict.fromkeys([*BASELINES, *wanted]):
            model = model_class(name)(self.split.setup, settings.get(name, {}))
            tuning = Tuning(
                **vars(self.fitting(name)),
                train=self.split.train,
                valid=self.split.valid,
                tuned=lambda member: self.done[member].model,
                budgeted=deadline is not None,
            )
            if reason := model.obstacle(tuning) or self._too_slow(model, tuning, deadline):
                self.skipped[name] = reason
                continue
            self.report(f"Training {name}")
            started = time.monotonic()
            try:
                model.tune(tuning)
            except NotReady as error:  # Such as an encoder that cannot be downloaded.
                if deadline is None:
                    raise
                self.skipped[name] = str(error).removesuffix(".")
                continue
            seconds, rows = time.monotonic() - started, self.split.judged
            scores = model.predict(self.snapshot, rows.pairs, validating=True)
            judged = (rows, scores, self.split.setup.calibrated)
            self.done[name] = Trial(model, seconds, measure(*judged), by_query(*judged))
        if not any(name in self.done for name in names):
            raise NotReady(f"{names[0]} cannot apply to this graph: {self.skipped[names[0]]}.")

    def fitting(self, name: str) -> Fitting:
        return Fitting(
            self.snapshot, lambda step: self.report(f"Training {name}: {step}"), self.plan.device
        )

    def best(self, names: Sequence[str]) -> str:
        """The quickest to score of those within one standard error of the best, query by query."""
        tried = {name: self.done[name] for name in names if name in self.done}
        top = max(tried.values(), key=lambda trial: headline(trial.validation))
        tied = [
            name for name, trial in tried.items() if within_noise(top.by_query - trial.by_query)
        ]
        return min(
            tied, key=lambda n: (tried[n].model.scoring_cost, -headline(tried[n].validation))
        )

    def _too_slow(
        self, model: EngagementModel, tuning: Tuning, deadline: float | None
    ) -> str | None:
        if lacking := [name for name in model.members if name in self.skipped]:
            return f"it builds on {lacking[0]}"
        if deadline is None or YARDSTICK not in self.done:
            return None
        unit = self.done[YARDSTICK].seconds
        needed = unit * model.tuning_cost + model.extra_seconds(tuning)
        if time.monotonic() + needed + unit * RESERVE > deadline:
            return f"about {needed:,.0f} s more would pass the time budget"
        return None


def within_noise(lead: np.ndarray) -> bool:
    return not len(lead) or bool(lead.mean() <= NOISE * lead.std() / np.sqrt(len(lead)))
