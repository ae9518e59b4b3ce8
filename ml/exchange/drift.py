"""How unlike a model's training rows another graph's are, input by input."""

from typing import NamedTuple

import numpy as np

from ml.core.results import Drift

# No extremes, since each of those is one account's own value.
QUANTILES = np.linspace(0.05, 0.95, 19)


class Distribution(NamedTuple):
    """An input's values at QUANTILES, and the share of rows that are at most each."""

    values: list[float]
    shares: list[float]

    @classmethod
    def of(cls, column: np.ndarray) -> Distribution:
        """`column` has some values besides NaN."""
        values = np.quantile(column[np.isfinite(column)].astype(float), QUANTILES)
        return cls(values.tolist(), _at_most(column, values).tolist())


def compare(
    trained: dict[str, Distribution], own: dict[str, np.ndarray]
) -> tuple[list[str], list[Drift]]:
    """The inputs that `own` lacks, and how far the others have moved, farthest first.

    An input is lacking if no row has it, or if it is 0 for all, as a count of absent edges is.
    """
    lacking, drifts = [], []
    for name, (values, shares) in trained.items():
        known = own[name][np.isfinite(own[name])]
        if not len(known) or (any(values) and not known.any()):
            lacking.append(name)
            continue
        # The Kolmogorov–Smirnov distance, as far as the quantiles show it.
        distance = np.abs(_at_most(known, np.array(values)) - shares).max()
        there, here = values[len(QUANTILES) // 2], float(np.median(known))
        drifts.append(Drift(input=name, distance=float(distance), trained=there, here=here))
    return lacking, sorted(drifts, key=lambda drift: -drift["distance"])


def _at_most(column: np.ndarray, values: np.ndarray) -> np.ndarray:
    known = np.sort(column[np.isfinite(column)])
    return np.searchsorted(known, values, side="right") / len(known)
