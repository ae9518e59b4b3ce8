"""What every forecasting model offers.

For each action it is fitted once a fold, and its forecast is the mean of those fits. A fold is a
stretch of time, so the out-of-fold errors that tune, select and size intervals include drift.
"""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

import numpy as np
import safetensors.numpy

from graph.ingest.batch import ACTIONS
from ml.core.candidate import Candidate, Files, Report, nested, within
from ml.forecast.examples import Examples, Question
from ml.forecast.inputs import Inputs
from ml.forecast.intervals import Knots, calibrated, growth_to, with_interval
from ml.forecast.labels import Target
from ml.node.scaling import Scaling

FOLDS = 5

# From inputs to growth [rows], as `intervals.growth_to` defines it.
type Regressor = Callable[[Inputs], np.ndarray]
# Counts [rows, ACTIONS, 3]: a forecast and the ends of its interval. NaN for an unlearned action.
type Forecasts = np.ndarray


@dataclass(frozen=True)
class Setup(Question):
    """What the examples settled before any fitting."""

    # For each input that varies, its median in each band of age.
    typical: dict[str, list[float]]
    # When the newest post that it learned from was created.
    newest: int
    seed: int

    @classmethod
    def restore(cls, files: Files) -> Setup:
        fields = json.loads(files["setup.json"])
        targets = {action: Target(*target) for action, target in fields["targets"].items()}
        return cls(**fields | {"targets": targets})

    def matrix(self, rows: Inputs) -> np.ndarray:
        """float32 [rows, the inputs that vary]."""
        return rows.table.select(list(self.typical)).to_numpy()

    def scaling(self, rows: Inputs, reads: Callable[[str], bool] = lambda name: True) -> Scaling:
        """For those columns of `matrix` that a model `reads`, and that `rows` know anything of."""
        values = self.matrix(rows)
        columns = enumerate(zip(self.typical, np.isnan(values).all(axis=0), strict=True))
        return Scaling.fitted(
            values, [n for n, (name, blank) in columns if reads(name) and not blank]
        )


@dataclass(frozen=True)
class Tuning:
    examples: Examples
    device: str
    report: Report
    # Another model by name, tuned on the same examples.
    tuned: Callable[[str], ForecastModel]


@dataclass(frozen=True)
class Folds:
    """The rows that have a label for `action`, each with its true growth and its fold."""

    action: str
    inputs: Inputs
    growth: np.ndarray
    fold: np.ndarray
    tuning: Tuning

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each fold, the rows to fit and the rows held out."""
        for fold in np.unique(self.fold):
            yield np.flatnonzero(self.fold != fold), np.flatnonzero(self.fold == fold)

    def error(self, growth: np.ndarray) -> float:
        return float(np.mean((growth.clip(0) - self.growth) ** 2))


class ForecastModel(Candidate):
    """A subclass fits one action's growth. This turns that into counts with intervals."""

    setup: Setup
    # By action: the files of its fit, its knots by band, and its labelled rows' held-out growth.
    fits: dict[str, Files]
    knots: dict[str, list[Knots]]
    out_of_fold: dict[str, np.ndarray]

    @abstractmethod
    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        """Returns the fitted state, and the out-of-fold growth [rows]."""

    @abstractmethod
    def regressor(self, action: str, files: Files) -> Regressor:
        """The function whose state `fit` returned. No row may depend on another."""

    def tune(self, tuning: Tuning) -> None:
        self.fits, self.knots, self.out_of_fold = {}, {}, {}
        for action in self.setup.targets:
            tuning.report(action)
            column = ACTIONS.index(action)
            rows = tuning.examples.where(~np.isnan(tuning.examples.labels[:, column]))
            labels, so_far = rows.labels[:, column], rows.inputs.so_far(action)
            fold = rows.post * FOLDS // rows.post_count
            folds = Folds(action, rows.inputs, growth_to(labels, so_far), fold, tuning)
            self.fits[action], growth = self.fit(folds)
            self.out_of_fold[action], bands = growth, self.setup.bands(rows.inputs)
            masks = (bands == band for band in range(bands.max() + 1))
            self.knots[action] = [calibrated(growth[m], so_far[m], labels[m]) for m in masks]
        self._build()

    def forecast(self, rows: Inputs) -> Forecasts:
        return self._counts(rows, {action: fit(rows) for action, fit in self.regressors.items()})

    def held_out(self, examples: Examples) -> Forecasts:
        """The out-of-fold forecasts for the examples that it was tuned on."""
        growth = {action: np.zeros(len(examples)) for action in self.out_of_fold}
        for action, values in growth.items():
            values[~np.isnan(examples.labels[:, ACTIONS.index(action)])] = self.out_of_fold[action]
        return self._counts(examples.inputs, growth)

    def dump(self) -> Files:
        state = {"setup.json": asdict(self.setup), "intervals.json": self.knots}
        files = {name: json.dumps(value).encode() for name, value in state.items()}
        for action, fit in self.fits.items():
            files |= nested(action, fit)
        return files

    def restore(self, files: Files) -> None:
        self.knots = json.loads(files["intervals.json"])
        self.fits = {action: within(files, action) for action in self.setup.targets}
        self._build()

    def dump_tuned(self) -> Files:
        return super().dump_tuned() | {"out_of_fold": safetensors.numpy.save(self.out_of_fold)}

    def restore_tuned(self, files: Files) -> None:
        super().restore_tuned(files)
        self.out_of_fold = safetensors.numpy.load(files["out_of_fold"])

    def _build(self) -> None:
        self.regressors = {a: self.regressor(a, files) for a, files in self.fits.items()}

    def _counts(self, rows: Inputs, growth: dict[str, np.ndarray]) -> Forecasts:
        counts, bands = np.full((len(rows), len(ACTIONS), 3), np.nan), self.setup.bands(rows)
        for action, values in growth.items():
            for band, knots in enumerate(self.knots[action]):
                inside = bands == band
                so_far = rows.so_far(action)[inside]
                counts[inside, ACTIONS.index(action)] = with_interval(values[inside], so_far, knots)
        return counts
