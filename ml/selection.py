"""Tune candidates within a time budget, and choose one on validation data."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from graph.errors import NotReady
from ml.catalogue import Candidate, Catalogue, Files, Report
from ml.metrics import Metrics, headline

# Its time is the measure of every other model's, so it is always tried.
YARDSTICK = "graph-gbt"
# In standard errors: a smaller lead than the first is a tie, and one beyond the second is clear.
NOISE, CLEAR = 0.5, 2


@dataclass
class Trial[Model: Candidate]:
    """`seconds` is the model's own tuning, without that of the models it builds on."""

    model: Model
    seconds: float
    validation: Metrics
    by_query: np.ndarray


class Elsewhere(Protocol):
    """Other workers, which tune candidates on the same rows."""

    def share(self, names: Sequence[str], digest: str, budgeted: bool) -> None: ...

    def is_taken(self, name: str) -> bool:
        """Whether another worker has begun it. If not, none will."""

    def tuned(self, name: str, deadline: float | None) -> tuple[Files, float] | None:
        """Wait for a taken model's `handed_over` and its seconds; None if they do not come."""


class Trials[Model: Candidate](ABC):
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

    @abstractmethod
    def digest(self) -> str:
        """The same on two workers only if they have the same rows."""

    def run(
        self, names: Sequence[str], deadline: float | None, elsewhere: Elsewhere | None = None
    ) -> None:
        """Tune the baselines, and those of `names` that fit before the monotonic `deadline`."""
        settings = self.catalogue.settings(names, self.settings)
        wanted = list(dict.fromkeys([*self.catalogue.baselines, *settings]))
        own = [name for name in wanted if name not in self.catalogue.baselines][:1]
        if elsewhere:
            free = (name for name in wanted if name not in (*self.catalogue.baselines, *own))
            shared = [name for name in free if not self.catalogue.kind(name).members]
            elsewhere.share(shared, self.digest(), deadline is not None)
        waiting: list[str] = []
        for name in wanted:
            needs = self.catalogue.kind(name).members
            if elsewhere and (elsewhere.is_taken(name) or set(needs) & set(waiting)):
                waiting.append(name)
            else:
                self._try(name, settings.get(name, {}), deadline)
        for name in waiting:
            self._try(name, settings[name], deadline, elsewhere)
        if not any(name in self.done for name in names):
            raise NotReady(f"{names[0]} cannot apply to this graph: {self.skipped[names[0]]}.")

    def tune_alone(self, name: str, budgeted: bool) -> tuple[Model, float]:
        """One model without members for another worker's selection, and its seconds."""
        known = self.catalogue.kind(name).Settings.model_fields
        settings = {key: value for key, value in self.settings.items() if key in known}
        (model, tuning), started = self.prepared(name, settings, budgeted), time.monotonic()
        if reason := model.obstacle(tuning):
            raise NotReady(f"{name} cannot apply to this graph: {reason}.")
        model.tune(tuning)
        return model, time.monotonic() - started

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

    def _try(
        self,
        name: str,
        settings: Mapping[str, Any],
        deadline: float | None,
        elsewhere: Elsewhere | None = None,
    ) -> None:
        model, tuning = self.prepared(name, settings, deadline is not None)
        if found := elsewhere and elsewhere.tuned(name, deadline):
            model.take_over(found[0])
            self.done[name] = Trial(model, found[1], *self.judged(model))
            return
        if reason := model.obstacle(tuning) or self._too_slow(model, tuning, deadline):
            self.skipped[name] = reason
            return
        self.report(f"Training {name}")
        started = time.monotonic()
        try:
            model.tune(tuning)
        except NotReady as error:  # Such as an encoder that cannot be downloaded.
            if deadline is None:
                raise
            self.skipped[name] = str(error).removesuffix(".")
        else:
            self.done[name] = Trial(model, time.monotonic() - started, *self.judged(model))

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


def within_noise(lead: np.ndarray, errors: float = NOISE) -> bool:
    return not len(lead) or bool(lead.mean() <= errors * lead.std() / np.sqrt(len(lead)))
