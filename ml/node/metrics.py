"""How good bot scores are. An account is called a bot from a score of one half."""

import numpy as np
lazy from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from ml.core.curves import CALIBRATION_BINS
from ml.link.metrics import Metrics, entropy

THRESHOLD = 0.5


def measure(labels: np.ndarray, scores: np.ndarray) -> Metrics:
    """Figures under `overall`; none unless there are both bots and humans."""
    if not 0 < labels.sum() < len(labels):
        return {}
    called = (scores >= THRESHOLD) * 1.0
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, called, average=None, zero_division=0
    )
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    figures = {
        "auc": roc_auc_score(labels, scores),
        "accuracy": (called == labels).mean(),
        "bot_f1": f1[1],
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "macro_f1": f1.mean(),
        "calibration_error": np.abs(np.bincount(bins, scores - labels)).sum() / len(labels),
        "rce": by_account(labels, scores).mean(),
    }
    return {"overall": {name: float(value) for name, value in figures.items()}}


def by_account(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each account's part in RCE, the share of cross-entropy saved against the base rate."""
    saved: np.ndarray = 100 * (1 - entropy(labels, scores) / entropy(labels.mean(), labels.mean()))
    return saved
