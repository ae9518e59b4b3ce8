"""Tune candidates within a time budget, and choose one on validation data."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from graph.core.errors import NotReady, Problem, cause_of, from_disk
from graph.core.plugins import PluginFailed
from ml.core.candidate import Candidate, Files, Report
from ml.core.experiment import Experiment
from ml.core.metrics import CLEAR, within_noise
from ml.core.results import Metrics
from ml.core.task import Task

log = logging.getLogger(__name__)


@dataclass
class Trial:
    """A tuned model, with what `Experiment.validate` gave for it."""

    model: Candidate
    # Without the time of the models that it builds on.
    seconds: float
    validation: Metrics
    by_example: np.ndarray
    # What `Experiment.validate_lists` gave, if the model has rivals.
    in_lists: np.ndarray = field(default_factory=lambda: np.empty(0))


class RemoteTuner(Protocol):
    """Other workers, which tune candidates on the same rows."""

    def offer_candidates(self, names: Sequence[str], digest: str, budgeted: bool) -> None: ...

    def is_taken(self, name: str) -> bool:
        """Whether another worker has begun the candidate. If not, none will."""

    def tuned(self, name: str, deadline: float | None) -> tuple[Files, float] | None:
        """Wait for a candidate's `dump_tuned` and its seconds; None if they do not come."""


def candidates(task: Task, names: Sequence[str], settings: Mapping[str, Any]) -> Sequence[str]:
    """`names`, or else all of the task's models. Refuses `settings` that do not suit them."""
    names = names or task.models.applicable()
    if settings:
        with suppress(ImportError, OSError):  # The selection leaves that model out, and says why.
            task.models.check_settings(names, settings)
    return names


def ranking_metric(task: Task, validation: Metrics) -> float:
    """The figure by which the task ranks models; minus infinity if it could not be measured."""
    overall = validation.get("overall", {})
    return next((overall[name] for name in task.selection.metrics if name in overall), -np.inf)


def choose(task: Task, trials: Mapping[str, Trial]) -> str:
    """The quickest to score of the models within noise of the best, or the task's preferred one.

    Whole lists come first: only the models within a standard error of the best there take part.
    """
    first = max((trial.in_lists for trial in trials.values()), key=np.sum)
    trials = {n: trial for n, trial in trials.items() if within_noise(first - trial.in_lists, 1)}
    metric = {name: ranking_metric(task, trial.validation) for name, trial in trials.items()}
    leader = trials[max(trials, key=metric.__getitem__)]
    tied = (name for name in trials if within_noise(leader.by_example - trials[name].by_example))
    winner = min(tied, key=lambda name: (trials[name].model.scoring_cost, -metric[name]))
    preferred = task.selection.preferred
    if preferred is None or preferred not in trials or winner in task.models.baselines:
        return winner
    lead = trials[winner].by_example - trials[preferred].by_example
    return preferred if within_noise(lead, CLEAR) else winner


class Trials:
    """Tunes and tests models on one experiment, and records why it leaves any out."""

    def __init__(
        self, task: Task, experiment: Experiment, settings: Mapping[str, Any], report: Report
    ) -> None:
        self.task, self.catalogue, self.experiment = task, task.models, experiment
        self.settings, self.report = settings, report
        self.tuned: dict[str, Trial] = {}
        self.skipped = self.catalogue.shadowed()
        self.faults: dict[str, Exception] = {}
        self.has_rivals = False

    def tune(
        self, names: Sequence[str], deadline: float | None, remote: RemoteTuner | None = None
    ) -> None:
        """Tune the baselines, and those of `names` that fit before the monotonic `deadline`."""
        baselines, self.has_rivals = self.catalogue.baselines, len(names) > 1
        queue = dict.fromkeys(baselines)
        for name in (name for name in names if name not in self.skipped):
            with self._isolated(name):
                queue |= self.catalogue.with_members(name)
        if remote:
            # This worker goes on with the first, and a stack has to wait for its members.
            others = [name for name in queue if name not in baselines][1:]
            offered = [name for name in others if not self.catalogue.kind(name).members]
            remote.offer_candidates(offered, self.experiment.digest(), deadline is not None)
        waiting: list[str] = []
        for name in queue:
            members = self.catalogue.kind(name).members
            if remote and (remote.is_taken(name) or set(members) & set(waiting)):
                waiting.append(name)
            else:
                with self._isolated(name):
                    self._try(name, deadline)
        for name in waiting:
            with self._isolated(name):
                self._try(name, deadline, remote)
        self._require_any(names)

    def skip_without_inputs(self, names: Iterable[str]) -> None:
        """Leave out those of these models that expect an input which the data lacks."""
        for name in names:
            with self._isolated(name):
                if missing := self.experiment.missing_inputs(self.catalogue.kind(name)):
                    self.skipped[name] = f"the graph lacks its inputs ({', '.join(missing)})"

    def tune_alone(self, name: str, budgeted: bool) -> tuple[Candidate, float]:
        """One model without members for another worker's selection, and its seconds."""
        (model, tuning), started = self._create(name, budgeted), time.monotonic()
        if reason := model.obstacle(tuning):
            raise NotReady(f"{name} cannot apply to this graph: {reason}.")
        model.tune(tuning)
        return model, time.monotonic() - started

    def best(self, names: Sequence[str]) -> str:
        self._require_any(names)
        return choose(self.task, {name: self.tuned[name] for name in names if name in self.tuned})

    def test(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        """The test scores of each tuned model among `names` that does not fail."""
        scores = {}
        for name in names:
            if self.experiment.refits_before_test:
                self.refit(name)
            if name in self.tuned:
                self.report(f"Testing {name}")
                with self._isolated(name):
                    scores[name] = self.experiment.test_scores(self.tuned[name].model)
                    self.experiment.test_further(name, self.tuned[name].model, self._reporter(name))
        return scores

    def refit(self, name: str) -> None:
        if trial := self.tuned.get(name):
            started = time.monotonic()
            with self._isolated(name):
                self.experiment.refit(name, trial.model, self._reporter(name))
            trial.seconds += time.monotonic() - started

    def seconds(self, name: str) -> float:
        """A model's training time with that of its members."""
        parts = (name, *self.tuned[name].model.members)
        return round(sum(self.tuned[part].seconds for part in parts if part in self.tuned), 1)

    @contextmanager
    def _isolated(self, name: str) -> Iterator[None]:
        """Let a fault in the block cost only this model, which is left out with the cause.

        Bad input, a cancelled job and a full disk are no fault of a model, and end the selection.
        """
        try:
            yield
        except PluginFailed as error:
            self.tuned.pop(name, None)
            self.skipped[name], self.faults[name] = str(error).removesuffix("."), error
        except Exception as error:
            if isinstance(error, Problem) or from_disk(error):
                raise
            log.exception("model %s failed", name)
            self.tuned.pop(name, None)
            self.skipped[name], self.faults[name] = f"it failed with {cause_of(error)}", error

    def _reporter(self, name: str) -> Report:
        return lambda step: self.report(f"Training {name}: {step}")

    def _create(self, name: str, budgeted: bool) -> tuple[Candidate, Any]:
        """A new model, and what its `tune` takes."""
        settings = self.catalogue.settings_for(name, self.settings)
        model = self.catalogue.kind(name)(self.experiment.setup, settings)
        return model, self.experiment.tuning(
            self._reporter(name), lambda member: self.tuned[member].model, budgeted
        )

    def _require_any(self, names: Sequence[str]) -> None:
        """Raise what stopped the first of `names`, unless one of them is tuned."""
        if any(name in self.tuned for name in names):
            return
        first = names[0]
        for name in (first,) if first in self.faults else self.catalogue.kind(first).members:
            if name in self.faults:
                self.report(f"Training {name}")
                raise self.faults[name]
        raise NotReady(f"{first} cannot apply to this graph: {self.skipped[first]}.")

    def _try(self, name: str, deadline: float | None, remote: RemoteTuner | None = None) -> None:
        model, tuning = self._create(name, deadline is not None)
        if remote and (result := remote.tuned(name, deadline)):
            files, seconds = result
            model.restore_tuned(files)
            self._validate(name, model, seconds)
            return
        if reason := model.obstacle(tuning) or self._out_of_reach(model, tuning, deadline):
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
            self._validate(name, model, time.monotonic() - started)

    def _validate(self, name: str, model: Candidate, seconds: float) -> None:
        validation, by_example = self.experiment.validate(model)
        if np.isnan(ranking_metric(self.task, validation)):
            raise FloatingPointError("its scores are not numbers")
        in_lists = self.experiment.validate_lists(name, model) if self.has_rivals else np.empty(0)
        self.tuned[name] = Trial(model, seconds, validation, by_example, in_lists)

    def _out_of_reach(self, model: Candidate, tuning: Any, deadline: float | None) -> str | None:
        """Why not to start on a model: a member was left out, or it would pass the deadline."""
        if absent := [name for name in model.members if name in self.skipped]:
            return f"it builds on {absent[0]}"
        if deadline is None or self.catalogue.yardstick not in self.tuned:
            return None
        unit = self.tuned[self.catalogue.yardstick].seconds
        needed = unit * model.tuning_cost + model.extra_seconds(tuning)
        if time.monotonic() + needed + unit * self.task.selection.reserve > deadline:
            return f"about {needed:,.0f} s more would pass the time budget"
        return None
