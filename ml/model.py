"""What every engagement model offers, and how one is found by name.

A model is a file in `ml/models` with a class `Model`; its name is the file's, with dashes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from graph.errors import Problem
from graph.snapshot.arrays import Arrays
from ml import features
from ml.examples import Examples
from ml.models import check_model_name
from ml.pairs import Pairs

Report = Callable[[str], None]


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


class EngagementModel(ABC):
    """Scores are float64 [pairs, learned actions] in [0, 1], and no row depends on another."""

    Settings: ClassVar[type[Settings]] = Settings

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        self.setup = setup
        self.settings: Any = self.Settings(**settings)

    def tune(self, arrays: Arrays, train: Examples, valid: Examples, report: Report) -> None:
        """Fit on `train`, making every open choice on `valid`."""
        self.refit(arrays, train, report)

    @abstractmethod
    def refit(self, arrays: Arrays, examples: Examples, report: Report) -> None:
        """Fit on all there is, keeping the choices of `tune`."""

    @abstractmethod
    def score(self, arrays: Arrays, pairs: Pairs) -> np.ndarray: ...

    @abstractmethod
    def dump(self) -> dict[str, bytes]:
        """The fitted state as files: text, JSON or safetensors, never pickle."""

    @abstractmethod
    def restore(self, files: dict[str, bytes]) -> None: ...

    def explain(self, arrays: Arrays, pairs: Pairs) -> list[dict[str, Any]] | None:
        """For each pair and action, the features that moved its score most; None if unable."""
        return None

    def predict(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        """float64 [pairs, 4], NaN for an action that had too few examples."""
        scores = np.full((len(pairs), 4), np.nan)
        if len(pairs):
            scores[:, self.setup.actions] = self.score(arrays, pairs)
        return scores

    def features(self, arrays: Arrays, pairs: Pairs, names: Sequence[str]) -> np.ndarray:
        return features.compute(arrays, pairs, names, late_profiles=self.setup.late_profiles)

    def useful_features(
        self, arrays: Arrays, examples: Examples, names: Sequence[str]
    ) -> tuple[str, ...]:
        """Those of `names` that vary. Most data has no text, say, or no profiles."""
        values = self.features(arrays, examples.sample(50_000, self.setup.seed).pairs, names)
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        varies = (low < high) | (np.isnan(values).any(axis=0) & ~np.isnan(low))
        return tuple(compress(names, varies)) or tuple(names[:1])


def model_class(name: str) -> type[EngagementModel]:
    """Import only the model asked for, since some bring torch with them."""
    check_model_name(name)
    found: type[EngagementModel] = import_module(f"ml.models.{name.replace('-', '_')}").Model
    return found


def checked_settings(names: Sequence[str], given: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Share `--set` options out to the named models that take them."""
    known = {name: model_class(name).Settings for name in names}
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
