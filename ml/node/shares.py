"""The share of each class in a set of accounts or posts, corrected for the model's errors.

This is the probabilistic adjusted count of Bella et al. (2010). The mean probabilities of a set
are a mixture of those that each class got out of fold, and the mixture's weights are the shares.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

DRAWS = 1000
# The ends of a 95% interval.
ENDS = (0.025, 0.975)
# A class's few labels may show no error by luck. It therefore also gets made-up examples of this
# total weight, which the model takes for each class in turn, as in Jeffreys' interval.
DOUBT = 0.5
# The most examples that a model keeps for the correction, divided among its classes.
KEPT = 5000


class HeldOut(NamedTuple):
    """Labelled examples without their ids: class numbers, and out-of-fold probabilities."""

    labels: list[int]
    probabilities: list[list[float]]

    @classmethod
    def of(cls, labels: np.ndarray, probabilities: np.ndarray) -> HeldOut:
        order, classes = np.random.default_rng(0).permutation(len(labels)), probabilities.shape[1]
        rows = np.hstack([order[labels[order] == k][: KEPT // classes] for k in range(classes)])
        return cls(labels[rows].tolist(), probabilities[rows].round(4).tolist())


def corrected_shares(held_out: HeldOut, probabilities: np.ndarray, known: np.ndarray) -> np.ndarray:
    """[3, classes]: each share, and the low and high ends of its interval.

    The set has the rows of `probabilities` [rows, classes], and `known` [classes] labelled members.
    The interval is a Bayesian bootstrap of the labels, with the sampling error of the rows' mean.
    """
    (rows, classes), random = probabilities.shape, np.random.default_rng(0)
    if not rows:
        return np.tile(known / known.sum(), (3, 1))
    labels, held = map(np.array, held_out)
    # A class without a label has only its made-up examples, so its interval is as wide as can be.
    examples = [np.vstack([held[labels == k], np.eye(classes)]) for k in range(classes)]

    def drawn(doubt: float) -> np.ndarray:
        """[DRAWS, true class, classes]: the mean probabilities that each class might get."""
        weights = (
            np.append(np.ones(len(of_class) - classes), np.full(classes, doubt / classes))
            for of_class in examples
        )
        pairs = zip(weights, examples, strict=True)
        return np.stack([random.dirichlet(w, DRAWS) @ of_class for w, of_class in pairs], axis=1)

    mean = probabilities.mean(axis=0)
    # The uniform term keeps a handful of like rows from seeming exact.
    spread = np.cov(probabilities.T, bias=True) / rows + np.eye(classes) / (2 * rows) ** 2
    means = random.multivariate_normal(mean, spread, DRAWS)
    plain, doubtful = drawn(1e-6), drawn(DOUBT)
    estimate = _mixture(plain.mean(axis=0), mean)
    ends = [
        np.quantile([*map(_mixture, d, means, strict=True)], ENDS, axis=0)
        for d in (plain, doubtful)
    ]
    bounds = np.vstack([estimate, *ends])
    shares = np.array([estimate, bounds.min(axis=0), bounds.max(axis=0)])
    return (rows * shares + known) / (rows + known.sum())


def _mixture(by_class: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The weights [classes], adding up to 1, under which the rows of `by_class` come nearest."""
    weights, _ = nnls(np.vstack([by_class.T, np.full(len(mean), 100)]), np.append(mean, 100))
    return weights / weights.sum()
