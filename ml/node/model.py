"""What every node model offers.

Each is fitted once a fold, and its score is the mean of those fits. Every labelled account thus
has an out-of-fold score, from a fit that never saw its label, which tunes, calibrates, blends and
selects.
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
from ml.core.candidate import Candidate, Files, Report, nested, within
from ml.node.neighbourhood import Neighbourhood

# No score claims less than one chance in this many of being wrong.
MAX_ODDS = 1e4


@dataclass(frozen=True)
class Setup:
    """What the labelled accounts settled before any fitting."""

    inputs: Sequence[str]
    # Each input's median.
    typical: Sequence[float]
    # The profile fields that nearly all had.
    expected: Sequence[str]
    relations: Sequence[str]
    # The time to which undated profiles are aged.
    epoch: int
    base_rate: float
    seed: int
    # The task's words for the accounts of its first class. They name the shares of labels.
    positives: str


@dataclass(frozen=True)
class Folds:
    """The labelled accounts as the seeds of a neighbourhood, each with its label and its fold."""

    neighbourhood: Neighbourhood
    labels: np.ndarray
    fold: np.ndarray
    device: str
    report: Report
    # Another model by name, tuned on the same folds.
    tuned: Callable[[str], NodeModel]

    @property
    def count(self) -> int:
        return int(self.fold.max()) + 1

    def map[T](self, work: Callable[[int], T]) -> list[T]:
        """Call `work` with each fold's number, in parallel."""
        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(work, range(self.count)))

    def joined(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """One array [seeds] from the values for the accounts of each fold."""
        values = np.empty(len(self.fold))
        for fold, part in enumerate(by_fold):
            values[self.fold == fold] = part
        return values

    def labels_of(self, seeds: np.ndarray) -> np.ndarray:
        """A label for each user of the snapshot: NaN for all but those of the mask `seeds`."""
        labels = np.full_like(self.neighbourhood.subgraph.labels, np.nan)
        labels[self.neighbourhood.users[seeds]] = self.labels[seeds]
        return labels


class NodeModel(Candidate):
    """A subclass fits and scores. This calibrates its log-odds and stores that with the fits."""

    setup: Setup
    # Whether calibration must leave the base rate where it is.
    keeps_base_rate: ClassVar[bool] = False

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        super().__init__(setup, settings)
        self.base_logit = float(logit(setup.base_rate))

    @abstractmethod
    def fit(self, folds: Folds) -> np.ndarray:
        """Fit once a fold, and return the out-of-fold log-odds [seeds]."""

    @abstractmethod
    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """Log-odds [seeds] before calibration. No row depends on another."""

    def dump_fits(self) -> Files:
        return {}

    def restore_fits(self, files: Files) -> None:
        pass

    def tune(self, folds: Folds) -> None:
        self.calibrate(self.fit(folds), folds.labels)

    def calibrate(self, raw_logits: np.ndarray, labels: np.ndarray) -> None:
        """Fit Platt scaling to out-of-fold log-odds, and set `out_of_fold` to their scaled form."""
        intercept = np.full(len(raw_logits), 1.0 - self.keeps_base_rate)
        terms, identity = np.column_stack([raw_logits - self.base_logit, intercept]), np.eye(2)[0]
        self.calibration = blend(self.base_logit, terms, labels, identity, 2, unbounded=1).tolist()
        self.out_of_fold = self.calibrated(raw_logits)

    def calibrated(self, raw_logits: np.ndarray) -> np.ndarray:
        slope, intercept = self.calibration
        logits = self.base_logit + slope * (raw_logits - self.base_logit) + intercept
        return logits.clip(-np.log(MAX_ODDS), np.log(MAX_ODDS))

    def logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """Calibrated log-odds [seeds]."""
        return self.calibrated(self.raw_logits(neighbourhood))

    def dump(self) -> Files:
        calibration = json.dumps(self.calibration).encode()
        return {"calibration.json": calibration} | nested("fits", self.dump_fits())

    def restore(self, files: Files) -> None:
        self.calibration = json.loads(files["calibration.json"])
        self.restore_fits(within(files, "fits"))

    def dump_tuned(self) -> Files:
        return super().dump_tuned() | {"out_of_fold": self.out_of_fold.tobytes()}

    def restore_tuned(self, files: Files) -> None:
        super().restore_tuned(files)
        self.out_of_fold = np.frombuffer(files["out_of_fold"])
