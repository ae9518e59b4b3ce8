"""Weigh models' log-odds against labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit


def blend(
    base: float | np.ndarray,
    terms: np.ndarray,
    labels: np.ndarray,
    start: np.ndarray,
    pull: float,
    free: int = 0,
) -> np.ndarray:
    """The weights for `base + terms @ weights`. Only the last `free` may be negative.

    `pull` holds them near `start`, against the loss summed over all rows.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = base + terms @ weights, weights - start
        total = log_loss(labels, odds).sum() + pull * away @ away
        return total, (expit(odds) - labels) @ terms + 2 * pull * away

    bounds = [(0, None)] * (len(start) - free) + [(None, None)] * free
    weights: np.ndarray = minimize(loss, start, jac=True, bounds=bounds).x
    return weights


def log_loss(labels: np.ndarray, odds: np.ndarray) -> np.ndarray:
    loss: np.ndarray = np.logaddexp(0, odds) - labels * odds
    return loss
