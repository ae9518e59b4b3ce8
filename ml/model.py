"""What every engagement model offers, and how one is found by name.

A model is a file in `ml/models` with a class `Model`; its name is the file's, with dashes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import compress
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from graph.errors import Problem
from graph.snapshot.files import Snapshot
from ml import features
from ml.examples import Examples
from ml.models import check_model_name
from ml.pairs import Pairs

Report = Callable[[str], None]
Files = dict[str, bytes]


class Settings(BaseModel):
    """A model's own `--set` options."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Setup:
    """What the data and the user settled before any fitting. `actions` numbers those to learn."""

    actions: tuple[int, ...]
    calibrated: bool
    late_profiles: bool
    seed: int


@dataclass(frozen=True)
class Fitting:
    """Where a model is fitted. `device` is auto, cpu or cuda."""

    snapshot: Snapshot
    report: Report
    device: str


@dataclass(frozen=True)
class Tuning(Fitting):
    """`tuned(name)` gives another model tuned on the same rows. `budgeted`: time is limited."""

    train: Examples
    valid: Examples
    tuned: Callable[[str], "EngagementModel"]
    budgeted: bool


class Effects(NamedTuple):
    """Inputs [pairs, names], and the log-odds that each added [learned actions, pairs, names]."""

    names: Sequence[str]
    values: np.ndarray
    log_odds: np.ndarray


class EngagementModel(ABC):
    """Scores are float64 [pairs, learned actions] in [0, 1], and no row depends on another."""

    Settings: ClassVar[type[Settings]] = Settings
    # Rough times beside `graph-gbt`'s: to tune, for the budget, and to score, for ties.
    tuning_cost: ClassVar[float]
    scoring_cost: ClassVar[float]
    # The models that must be tuned before it, for `Tuning.tuned`.
    members: ClassVar[tuple[str, ...]] = ()
    # The kinds of data in `notes.lacking` that it is built around, for the report on those absent.
    wants: ClassVar[tuple[str, ...]] = ()

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        self.setup = setup
        self.settings: Any = self.Settings(**settings)
        # Validation loss at each step of tuning, by what was being fitted.
        self.curves: dict[str, list[float]] = {}

    def obstacle(self, tuning: Tuning) -> str | None:
        """Why this model cannot apply to the data, if it cannot."""
        return None

    def extra_seconds(self, tuning: Tuning) -> float:
        """The time that tuning takes on top of `tuning_cost`, such as for encoding text."""
        return 0

    def tune(self, tuning: Tuning) -> None:
        """Fit on `train`, making every open choice on `valid`."""
        self.refit(tuning, tuning.train)

    @abstractmethod
    def refit(self, fitting: Fitting, examples: Examples) -> None:
        """Fit on all there is, keeping the choices of `tune`."""

    @abstractmethod
    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray: ...

    @abstractmethod
    def dump(self) -> Files:
        """The fitted state as text, JSON or safetensors, never pickle."""

    @abstractmethod
    def restore(self, files: Files) -> None: ...

    def effects(self, snapshot: Snapshot, pairs: Pairs) -> Effects | None:
        """What moved each score, if the model can say."""
        return None

    def importance(self) -> dict[str, dict[str, tuple[int, float]]]:
        """For trees: by action and input, how often it splits and the loss that this saves."""
        return {}

    def own_metrics(self, snapshot: Snapshot, examples: Examples) -> dict[str, float]:
        """Figures that only this model's paper reports."""
        return {}

    def validation_score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """`score` for rows of the validation period, which must not have been fitted on them."""
        return self.score(snapshot, pairs)

    def predict(self, snapshot: Snapshot, pairs: Pairs, *, validating: bool = False) -> np.ndarray:
        """float64 [pairs, 4], NaN for an action that had too few examples."""
        scores = np.full((len(pairs), 4), np.nan)
        if len(pairs):
            score = self.validation_score if validating else self.score
            scores[:, self.setup.actions] = score(snapshot, pairs)
        return scores

    def copy(self) -> Self:
        twin = type(self)(self.setup, self.settings.model_dump())
        twin.restore(self.dump())
        return twin

    def features(self, snapshot: Snapshot, pairs: Pairs, names: Sequence[str]) -> np.ndarray:
        late = self.setup.late_profiles
        return features.compute(snapshot.arrays, pairs, names, late_profiles=late)

    def useful_features(
        self, snapshot: Snapshot, examples: Examples, names: Sequence[str]
    ) -> tuple[str, ...]:
        """Those of `names` that vary. Most data has no text, say, or no profiles."""
        values = self.features(snapshot, examples.sample(50_000, self.setup.seed).pairs, names)
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        varies = (low < high) | (np.isnan(values).any(axis=0) & ~np.isnan(low))
        return tuple(compress(names, varies)) or tuple(names[:1])


def within(files: Files, part: str) -> Files:
    """The files that `nested` put under `part`."""
    return {
        n.removeprefix(f"{part}/"): data for n, data in files.items() if n.startswith(f"{part}/")
    }


def nested(part: str, files: Files) -> Files:
    return {f"{part}/{name}": data for name, data in files.items()}


def model_class(name: str) -> type[EngagementModel]:
    """Import only the model asked for, since some bring torch with them."""
    check_model_name(name)
    found: type[EngagementModel] = import_module(f"ml.models.{name.replace('-', '_')}").Model
    return found


def checked_settings(names: Sequence[str], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Share `--set` options out to the named models that take them."""
    used = [needed for name in names for needed in (*model_class(name).members, name)]
    known = {name: model_class(name).Settings for name in used}
    options = sorted({option for settings in known.values() for option in settings.model_fields})
    if unknown := sorted(given.keys() - options):
        offer = f"choose from {', '.join(options)}" if options else "this model has none"
        raise Problem(f"There is no model setting {unknown[0]!r}; {offer}.")
    try:
        return {
            name: kind(**{k: v for k, v in given.items() if k in kind.model_fields}).model_dump()
            for name, kind in known.items()
        }
    except ValidationError as error:
        first = error.errors()[0]
        raise Problem(f"The setting {first['loc'][0]} is not valid: {first['msg']}.") from error
