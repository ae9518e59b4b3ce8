"""What a report draws."""

from typing import Any

import numpy as np

from ml.link.metrics import tie_ends

CURVE_POINTS = 50
CALIBRATION_BINS = 10
IMPORTANT = 15


def curves(labels: np.ndarray, scores: np.ndarray) -> dict[str, list[float]]:
    """Points for precision against recall, for ROC and for calibration."""
    order = np.argsort(-scores, kind="stable")
    labels, scores = labels[order], scores[order]
    steps = tie_ends(scores)
    hits = np.cumsum(labels)[steps]
    alarms = steps + 1 - hits

    def evenly(counts: np.ndarray) -> np.ndarray:
        return np.unique(np.searchsorted(counts, np.linspace(0, counts[-1], CURVE_POINTS + 1)[1:]))

    points, bends = evenly(hits), np.union1d(evenly(hits), evenly(alarms))
    marks = np.unique(np.quantile(scores, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]))
    _, bins, sizes = np.unique(
        np.searchsorted(marks, scores), return_inverse=True, return_counts=True
    )
    found = {
        "recall": hits[points] / hits[-1],
        "precision": hits[points] / (steps[points] + 1),
        "false_positives": np.append(0, alarms[bends] / alarms[-1]),
        "true_positives": np.append(0, hits[bends] / hits[-1]),
        "predicted": np.bincount(bins, scores) / sizes,
        "observed": np.bincount(bins, labels) / sizes,
    }
    return {name: values.round(5).tolist() for name, values in found.items()}


def leading_inputs(importance: dict[str, tuple[int, float]]) -> list[dict[str, Any]]:
    """The inputs that lead by splits or by gain."""
    leading = (sorted(importance, key=lambda n: -importance[n][by])[:IMPORTANT] for by in (1, 0))
    names = dict.fromkeys(name for ranked in leading for name in ranked if importance[name][0])
    return [{"feature": n, "split": importance[n][0], "gain": importance[n][1]} for n in names]
