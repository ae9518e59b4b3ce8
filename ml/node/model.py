"""What every node model offers.

Each is fitted once a fold, and its score is the mean of those fits. Every labelled example thus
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

from ml.core.blending import blend_classes
from ml.core.candidate import Candidate, Files, Report, nested, within
from ml.node.neighbourhood import Neighbourhood
from ml.node.results import Reason

# No score claims less than one chance in this many of being wrong.
MAX_ODDS = 1e4


@dataclass(frozen=True)
class Setup:
    """What the labelled examples settled before any fitting."""

    inputs: Sequence[str]
    # Each input's median.
    typical: Sequence[float]
    # The profile fields that nearly all had.
    expected: Sequence[str]
    relations: Sequence[str]
    # The time to which undated profiles are aged.
    epoch: int
    seed: int
    # "user" or "tweet".
    entity: str
    # A class's number is its place here. `shares` are theirs among the labels.
    classes: Sequence[str]
    shares: Sequence[float]
    # The task's words for the examples of the last class. They name the trees' shares of labels.
    positives: str


@dataclass(frozen=True)
class Folds:
    """The labelled examples as the seeds of a neighbourhood, each with its class and its fold."""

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
        """One array [seeds, ...] from the values for the examples of each fold."""
        values = np.empty((len(self.fold), *by_fold[0].shape[1:]))
        for fold, part in enumerate(by_fold):
            values[self.fold == fold] = part
        return values

    def blended(
        self, base: np.ndarray, terms: np.ndarray, total: float, penalty: float
    ) -> tuple[list[float], np.ndarray]:
        """Weigh out-of-fold `terms` [seeds, classes, parts], which add to the logits `base`.

        `penalty` holds the weights at equal shares of `total`. They are fitted once a fold, and
        the results are their means [parts] and the out-of-fold logits.
        """
        parts = terms.shape[2]
        start, others = np.full(parts, total / parts), (self.fold != k for k in range(self.count))
        fits = [blend_classes(base, terms[r], self.labels[r], start, penalty) for r in others]
        weights = np.array(fits)[:, :parts]
        return weights.mean(axis=0).tolist(), base + (terms * weights[self.fold, None]).sum(axis=2)

    def labels_of(self, seeds: np.ndarray) -> np.ndarray:
        """A label for each node of the snapshot: NaN for all but those of the mask `seeds`."""
        labels = np.full_like(self.neighbourhood.subgraph.labels, np.nan)
        labels[self.neighbourhood.numbers[seeds]] = self.labels[seeds]
        return labels


class NodeModel(Candidate):
    """A subclass fits and scores. This calibrates its logits and stores that with the fits.

    Logits are [seeds, classes]. For two classes, the second one's log-odds [seeds] will do.
    """

    setup: Setup
    # Whether calibration must leave the classes' shares where they are.
    keeps_base_rate: ClassVar[bool] = False
    # Whether it scores from a neighbourhood's inputs, links and labels, and never its snapshot.
    is_local: ClassVar[bool] = True

    def __init__(self, setup: Setup, settings: Mapping[str, Any]) -> None:
        super().__init__(setup, settings)
        # The logits [classes] of an example about which nothing is known.
        self.base = np.log(setup.shares) - np.log(setup.shares[0])

    @abstractmethod
    def fit(self, folds: Folds) -> np.ndarray:
        """Fit once a fold, and return the out-of-fold logits."""

    @abstractmethod
    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """Logits before calibration. No row depends on another."""

    def evidence(self, neighbourhood: Neighbourhood, contrast: np.ndarray) -> list[Reason]:
        """Reasons that altering the one seed's inputs and links would not show, such as words.

        Each `effect` is on `logits @ contrast`, and each `text` states only the fact.
        """
        return []

    def dump_fits(self) -> Files:
        return {}

    def restore_fits(self, files: Files) -> None:
        pass

    def tune(self, folds: Folds) -> None:
        self.calibrate(self.fit(folds), folds.labels)

    def calibrate(self, raw_logits: np.ndarray, labels: np.ndarray) -> None:
        """Fit a slope and intercepts to out-of-fold logits, and set `out_of_fold` to the result."""
        terms, free = self._shift(raw_logits)[..., None], not self.keeps_base_rate
        self.calibration = blend_classes(self.base, terms, labels, np.ones(1), 2, free).tolist()
        self.out_of_fold = self.calibrated(raw_logits)

    def calibrated(self, raw_logits: np.ndarray) -> np.ndarray:
        slope, *intercepts = self.calibration
        logits = self.base + slope * self._shift(raw_logits) + [0, *intercepts]
        return (logits - logits.max(axis=1, keepdims=True)).clip(-np.log(MAX_ODDS))

    def logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        """Calibrated logits [seeds, classes]."""
        return self.calibrated(self.raw_logits(neighbourhood))

    def _shift(self, raw_logits: np.ndarray) -> np.ndarray:
        return (np.outer(raw_logits, [0, 1]) if raw_logits.ndim == 1 else raw_logits) - self.base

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
        self.out_of_fold = np.frombuffer(files["out_of_fold"]).reshape(-1, len(self.base))
