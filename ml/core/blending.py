"""Logistic regression on models' log-odds, for stacking and for calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from ml.core.metrics import log_loss


def blend(
    offset: float | np.ndarray,
    terms: np.ndarray,
    labels: np.ndarray,
    start: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """The weights [columns] with which `offset + terms @ weights` best predicts `labels` [rows].

    Minimises the summed log loss plus `penalty` times the squared distance from `start`. No weight
    is negative.
    """

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = offset + terms @ weights, weights - start
        loss = log_loss(labels, logits).sum() + penalty * shift @ shift
        return loss, (expit(logits) - labels) @ terms + 2 * penalty * shift

    return minimize(loss_and_gradient, start, jac=True, bounds=[(0, None)] * len(start)).x


def blend_classes(
    offset: np.ndarray,
    terms: np.ndarray,
    labels: np.ndarray,
    start: np.ndarray,
    penalty: float,
    intercepts: bool = False,
) -> np.ndarray:
    """`blend` for logits: `offset` is [classes], and `terms` [rows, classes, columns].

    Returns the weights, then an intercept for each class but the first: zero unless `intercepts`.
    """
    truth, columns = np.eye(len(offset))[labels], len(start)
    start = np.append(start, np.zeros(len(offset) - 1))

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = offset + terms @ weights[:columns] + np.append(0, weights[columns:])
        logs, shift = log_softmax(logits, axis=1), weights - start
        errors = np.exp(logs) - truth
        gradient = np.append(np.tensordot(errors, terms), errors.sum(axis=0)[1:])
        return penalty * shift @ shift - (logs * truth).sum(), gradient + 2 * penalty * shift

    bounds = [(0, None)] * columns + [(None, None) if intercepts else (0, 0)] * (len(offset) - 1)
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x
