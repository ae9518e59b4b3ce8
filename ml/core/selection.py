"""Tune candidates within a time budget, and choose one on validation data."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from graph.core.errors import NotReady, Problem, cause_of, from_disk
from ml.core.catalogue import Candidate, Catalogue, Files, Report
from ml.link.metrics import Metrics, headline

# Its time is the measure of every other model's, so it is always tried.
YARDSTICK = "graph-gbt"
# In standard errors: a smaller lead than the first is a tie, and one beyond the second is clear.
NOISE, CLEAR = 0.5, 2

log = logging.getLogger(__name__)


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
    """Tunes each model once, and keeps the reason for each that it leaves out."""

    catalogue: Catalogue
    # The time kept back for what follows the choice, by the yardstick's measure.
    reserve: float

    def __init__(self, settings: Mapping[str, Any], report: Report) -> None:
        self.settings, self.report = settings, report
        self.done: dict[str, Trial[Model]] = {}
        self.skipped: dict[str, str] = {}
        self.faults: dict[str, Exception] = {}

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
        for name in names:
            with self.isolated(name):
                self.catalogue.with_members(name)
        importable = [name for name in names if name not in self.skipped]
        settings = self.catalogue.settings(importable or names, self.settings)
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
                with self.isolated(name):
                    self._try(name, settings.get(name, {}), deadline)
        for name in waiting:
            with self.isolated(name):
                self._try(name, settings[name], deadline, elsewhere)
        self._require_any(names)

    @contextmanager
    def isolated(self, name: str) -> Iterator[None]:
        """Let a fault in the block cost only this model, which is left out with the cause.

        Bad input, a cancelled job and a full disk are no fault of a model, and end the selection.
        """
        try:
            yield
        except Exception as error:
            if isinstance(error, Problem) or from_disk(error):
                raise
            log.exception("model %s failed", name)
            self.done.pop(name, None)
            self.skipped[name], self.faults[name] = f"it failed with {cause_of(error)}", error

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
        self._require_any(names)
        tried = {name: self.done[name] for name in names if name in self.done}
        top = max(tried.values(), key=lambda trial: headline(trial.validation))
        tied = [
            name for name, trial in tried.items() if within_noise(top.by_query - trial.by_query)
        ]
        return min(
            tied, key=lambda n: (tried[n].model.scoring_cost, -headline(tried[n].validation))
        )

    def _require_any(self, names: Sequence[str]) -> None:
        """Raise what stopped the first of `names`, unless one of them is tuned."""
        if any(name in self.done for name in names):
            return
        for name in (names[0], *self.catalogue.kind(names[0]).members):
            if name in self.faults:
                self.report(f"Training {name}")
                raise self.faults[name]
        raise NotReady(f"{names[0]} cannot apply to this graph: {self.skipped[names[0]]}.")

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
            self._keep(name, model, found[1])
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
            self._keep(name, model, time.monotonic() - started)

    def _keep(self, name: str, model: Model, seconds: float) -> None:
        validation, by_query = self.judged(model)
        if np.isnan(headline(validation)):
            raise FloatingPointError("its scores are not numbers")
        self.done[name] = Trial(model, seconds, validation, by_query)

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
