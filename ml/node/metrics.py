"""How good scores of accounts are. From a score of one half, an account counts as positive."""

import numpy as np
lazy from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from ml.core.curves import CALIBRATION_BINS
from ml.core.metrics import cross_entropy
from ml.core.results import Metrics

THRESHOLD = 0.5


def measure(labels: np.ndarray, scores: np.ndarray, positive: str) -> Metrics:
    """Figures under `overall`; none unless both classes occur. `positive` names label 1."""
    if not 0 < labels.sum() < len(labels):
        return {}
    predicted = (scores >= THRESHOLD) * 1.0
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, predicted, average=None, zero_division=0
    )
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    figures = {
        "auc": roc_auc_score(labels, scores),
        "accuracy": (predicted == labels).mean(),
        f"{positive}_f1": f1[1],
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "macro_f1": f1.mean(),
        "calibration_error": np.abs(np.bincount(bins, scores - labels)).sum() / len(labels),
        "rce": rce_by_account(labels, scores).mean(),
    }
    return {"overall": {name: float(value) for name, value in figures.items()}}


def rce_by_account(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each account's part in RCE, the share of cross-entropy saved against the base rate."""
    return 100 * (1 - cross_entropy(labels, scores) / cross_entropy(labels.mean(), labels.mean()))
