"""How good probabilities [rows, classes] are, given each row's class number."""

from collections.abc import Sequence

import numpy as np
lazy from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from ml.core.curves import CALIBRATION_BINS
from ml.core.results import Confusion, Metrics


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """Each row's class. A tie goes to the later one, so a score of one half counts as a bot."""
    return probabilities.shape[1] - 1 - probabilities[:, ::-1].argmax(axis=1)


def measure(labels: np.ndarray, probabilities: np.ndarray, positive: str | None = None) -> Metrics:
    """Figures under `overall`; none unless two classes occur. Means are over those that do.

    With `positive`, the name of the last class, they include its F1.
    """
    present, predicted = np.unique(labels), likeliest(probabilities)
    if len(present) < 2:
        return {}
    precision, recall, f1, _ = precision_recall_fscore_support(
        labels, predicted, labels=present, average=None, zero_division=0
    )
    # Of two classes, either one's probability says it all. Of more, that of the likeliest is used.
    judged = predicted if probabilities.shape[1] > 2 else np.ones_like(predicted)
    claimed = probabilities[np.arange(len(labels)), judged]
    bins = np.minimum(claimed * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    figures = {
        "auc": np.mean([roc_auc_score(labels == k, probabilities[:, k]) for k in present]),
        "accuracy": (predicted == labels).mean(),
        **({f"{positive}_f1": f1[-1]} if positive else {}),
        "macro_precision": precision.mean(),
        "macro_recall": recall.mean(),
        "macro_f1": f1.mean(),
        "calibration_error": np.abs(np.bincount(bins, claimed - (labels == judged))).sum()
        / len(labels),
        "rce": rce_by_example(labels, probabilities).mean(),
    }
    return {"overall": {name: float(value) for name, value in figures.items()}}


def confusion(classes: Sequence[str], labels: np.ndarray, probabilities: np.ndarray) -> Confusion:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (labels, likeliest(probabilities)), 1)
    return {"classes": list(classes), "counts": counts.tolist()}


def log_likelihood(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The logarithm of the probability that each row gave its true class."""
    return np.log(probabilities[np.arange(len(labels)), labels].clip(1e-15))


def rce_by_example(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each row's part in RCE, the share of cross-entropy saved against the classes' shares."""
    of_shares = np.log(np.bincount(labels)[labels] / len(labels)).mean()
    return 100 * (1 - log_likelihood(labels, probabilities) / of_shares)
