"""The points and bars that a report draws."""

from typing import Any

import numpy as np

from ml.core.candidate import Importance
from ml.core.metrics import tie_ends

CURVE_POINTS = 50
CALIBRATION_BINS = 10
LEADING_INPUTS = 15


def curves(labels: np.ndarray, scores: np.ndarray) -> dict[str, list[float]]:
    """Points for precision against recall, for ROC and for calibration."""
    order = np.argsort(-scores, kind="stable")
    labels, scores = labels[order], scores[order]
    steps = tie_ends(scores)
    hits = np.cumsum(labels)[steps]
    false_alarms = steps + 1 - hits

    def evenly(counts: np.ndarray) -> np.ndarray:
        return np.unique(np.searchsorted(counts, np.linspace(0, counts[-1], CURVE_POINTS + 1)[1:]))

    points, bends = evenly(hits), np.union1d(evenly(hits), evenly(false_alarms))
    bin_edges = np.unique(np.quantile(scores, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]))
    _, bins, sizes = np.unique(
        np.searchsorted(bin_edges, scores), return_inverse=True, return_counts=True
    )
    coordinates = {
        "recall": hits[points] / hits[-1],
        "precision": hits[points] / (steps[points] + 1),
        "false_positives": np.append(0, false_alarms[bends] / false_alarms[-1]),
        "true_positives": np.append(0, hits[bends] / hits[-1]),
        "predicted": np.bincount(bins, scores) / sizes,
        "observed": np.bincount(bins, labels) / sizes,
    }
    return {name: values.round(5).tolist() for name, values in coordinates.items()}


def leading_inputs(importance: Importance) -> list[dict[str, Any]]:
    """The inputs that lead by splits or by gain."""
    leading = (
        sorted(importance, key=lambda n: -importance[n][by])[:LEADING_INPUTS] for by in (1, 0)
    )
    names = dict.fromkeys(name for ranked in leading for name in ranked if importance[name][0])
    return [{"feature": n, "split": importance[n][0], "gain": importance[n][1]} for n in names]
