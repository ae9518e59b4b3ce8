"""What every bot model offers.

Each is fitted once a fold, and its score is the mean of those fits. Every labelled account thus
has a score from a fit that never saw its label, which tunes, calibrates, blends and selects.
"""

import json
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from joblib import cpu_count
from scipy.special import logit

from ml.core.blending import blend
from ml.core.catalogue import Candidate, Files, Report, nested, within
from ml.node.neighbourhood import Area

# No score claims more than one chance in this many of being wrong.
SUREST = 1e4


@dataclass(frozen=True)
class Setup:
    """What the labelled accounts settled before any fitting.

    `typical` has each input's median, and `expected` the profile fields that nearly all had.
    `epoch` is the time to which undated profiles are aged.
    """

    inputs: Sequence[str]
    typical: Sequence[float]
    expected: Sequence[str]
    relations: Sequence[str]
    epoch: int
    base_rate: float
    seed: int


@dataclass(frozen=True)
class Folds:
    """The labelled accounts as the seeds of `area`, each with its label and its fold."""

    area: Area
    labels: np.ndarray
    fold: np.ndarray
    device: str
    report: Report
    tuned: Callable[[str], BotModel]

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    def each[T](self, work: Callable[[int], T]) -> list[T]:
        """Call `work` for each fold, side by side."""
        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(work, range(self.count)))

    def joined(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """The values of each fold's own accounts, put in the order of the seeds."""
        whole = np.empty(len(self.fold))
        for fold, part in enumerate(parts):
            whole[self.fold == fold] = part
        return whole

    def labels_of(self, seeds: np.ndarray) -> np.ndarray:
        """The labels of the snapshot's users, if only those of the mask `seeds` were known."""
        known = np.full_like(self.area.around.labels, np.nan)
        known[self.area.users[seeds]] = self.labels[seeds]
        return known


class BotModel(Candidate):
    # Whether calibration must leave the base rate where it is.
    anchored: ClassVar[bool] = False

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        super().__init__(settings)
        self.setup, self.base = setup, float(logit(setup.base_rate))

    @abstractmethod
    def fit(self, folds: Folds) -> np.ndarray:
        """Fit, and return each seed's log-odds from the fit that left it out."""

    @abstractmethod
    def raw(self, area: Area) -> np.ndarray:
        """The seeds' log-odds before calibration. No row depends on another."""

    def dump_fits(self) -> Files:
        return {}

    def restore_fits(self, files: Files) -> None:
        pass

    def tune(self, folds: Folds) -> None:
        self.calibrate(self.fit(folds), folds.labels)

    def calibrate(self, odds: np.ndarray, labels: np.ndarray) -> None:
        terms = np.column_stack([odds - self.base, np.full(len(odds), 1.0 - self.anchored)])
        self.line = blend(self.base, terms, labels, np.array([1.0, 0]), 2, free=1).tolist()
        self.held_out = self._calibrated(odds)

    def log_odds(self, area: Area) -> np.ndarray:
        return self._calibrated(self.raw(area))

    def dump(self) -> Files:
        return {"calibration.json": json.dumps(self.line).encode()} | nested(
            "fits", self.dump_fits()
        )

    def restore(self, files: Files) -> None:
        self.line = json.loads(files["calibration.json"])
        self.restore_fits(within(files, "fits"))

    def handed_over(self) -> Files:
        return super().handed_over() | {"held_out": self.held_out.tobytes()}

    def take_over(self, files: Files) -> None:
        super().take_over(files)
        self.held_out = np.frombuffer(files["held_out"])

    def _calibrated(self, odds: np.ndarray) -> np.ndarray:
        moved: np.ndarray = self.base + self.line[0] * (odds - self.base) + self.line[1]
        return moved.clip(-np.log(SUREST), np.log(SUREST))
