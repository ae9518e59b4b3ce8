"""The arithmetic that the metrics of both engines share."""

from typing import Any

import numpy as np

# Leads in standard errors: one below the first is a tie, and one above the second is clear.
TIE, CLEAR = 0.5, 2


def cross_entropy(labels: Any, probabilities: Any) -> Any:
    """Each row's binary cross-entropy in nats. Takes arrays or numbers."""
    probabilities = np.clip(probabilities, 1e-15, 1 - 1e-15)
    return -labels * np.log(probabilities) - (1 - labels) * np.log1p(-probabilities)


def log_loss(labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """`cross_entropy` from log-odds."""
    return np.logaddexp(0, logits) - labels * logits


def tie_ends(sorted_scores: np.ndarray) -> np.ndarray:
    """The index of the last of each run of equal scores. No threshold parts rows that tie."""
    return np.append(np.flatnonzero(np.diff(sorted_scores)), len(sorted_scores) - 1)


def within_noise(lead: np.ndarray, standard_errors: float = TIE) -> bool:
    """Whether the mean of one model's `lead` [examples] over another is at most so many errors."""
    return not len(lead) or bool(lead.mean() <= standard_errors * lead.std() / np.sqrt(len(lead)))
