"""Tune candidates within a time budget, and choose one on validation data."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from graph.errors import NotReady
from ml.catalogue import Candidate, Catalogue, Report
from ml.metrics import Metrics, headline

# Its time is the measure of every other model's, so it is always tried.
YARDSTICK = "graph-gbt"
# A lead of fewer standard errors than this is a tie.
NOISE = 0.5

Model = TypeVar("Model", bound=Candidate)


@dataclass
class Trial(Generic[Model]):
    """`seconds` is the model's own tuning, without that of the models it builds on."""

    model: Model
    seconds: float
    validation: Metrics
    by_query: np.ndarray


class Trials(ABC, Generic[Model]):
    """Tunes each model once, and keeps the reason for each that it passes over."""

    catalogue: Catalogue
    # The time kept back for what follows the choice, by the yardstick's measure.
    reserve: float

    def __init__(self, settings: Mapping[str, Any], report: Report) -> None:
        self.settings, self.report = settings, report
        self.done: dict[str, Trial[Model]] = {}
        self.skipped: dict[str, str] = {}

    @abstractmethod
    def prepared(self, name: str, settings: Mapping[str, Any], budgeted: bool) -> tuple[Model, Any]:
        """A new model, and what its `tune` takes."""

    @abstractmethod
    def judged(self, model: Model) -> tuple[Metrics, np.ndarray]:
        """A tuned model's validation metrics, and each query's part in their headline."""

    def run(self, names: Sequence[str], deadline: float | None) -> None:
        """Tune the baselines, and those of `names` that fit before the monotonic `deadline`."""
        settings = self.catalogue.settings(names, self.settings)
        for name in dict.fromkeys([*self.catalogue.baselines, *settings]):
            model, tuning = self.prepared(name, settings.get(name, {}), deadline is not None)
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
            self.done[name] = Trial(model, time.monotonic() - started, *self.judged(model))
        if not any(name in self.done for name in names):
            raise NotReady(f"{names[0]} cannot apply to this graph: {self.skipped[names[0]]}.")

    def reporter(self, name: str) -> Report:
        return lambda step: self.report(f"Training {name}: {step}")

    def seconds(self, name: str) -> float:
        """A model's training time with that of its members."""
        return round(sum(self.done[n].seconds for n in (name, *self.done[name].model.members)), 1)

    def best(self, names: Sequence[str]) -> str:
        """The quickest to score of those within noise of the best, query by query."""
        tried = {name: self.done[name] for name in names if name in self.done}
        top = max(tried.values(), key=lambda trial: headline(trial.validation))
        tied = [
            name for name, trial in tried.items() if within_noise(top.by_query - trial.by_query)
        ]
        return min(
            tied, key=lambda n: (tried[n].model.scoring_cost, -headline(tried[n].validation))
        )

    def _too_slow(self, model: Model, tuning: Any, deadline: float | None) -> str | None:
        if lacking := [name for name in model.members if name in self.skipped]:
            return f"it builds on {lacking[0]}"
        if deadline is None or YARDSTICK not in self.done:
            return None
        unit = self.done[YARDSTICK].seconds
        needed = unit * model.tuning_cost + model.extra_seconds(tuning)
        if time.monotonic() + needed + unit * self.reserve > deadline:
            return f"about {needed:,.0f} s more would pass the time budget"
        return None


def within_noise(lead: np.ndarray) -> bool:
    return not len(lead) or bool(lead.mean() <= NOISE * lead.std() / np.sqrt(len(lead)))
