"""Logistic regression on models' log-odds, for stacking and for calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ml.core.metrics import log_loss


def blend(
    offset: float | np.ndarray,
    terms: np.ndarray,
    labels: np.ndarray,
    start: np.ndarray,
    penalty: float,
    unbounded: int = 0,
) -> np.ndarray:
    """The weights [columns] with which `offset + terms @ weights` best predicts `labels` [rows].

    Minimises the summed log loss plus `penalty` times the squared distance from `start`. Only the
    last `unbounded` weights may be negative.
    """

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = offset + terms @ weights, weights - start
        loss = log_loss(labels, logits).sum() + penalty * shift @ shift
        return loss, (expit(logits) - labels) @ terms + 2 * penalty * shift

    bounds = [(0, None)] * (len(start) - unbounded) + [(None, None)] * unbounded
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
