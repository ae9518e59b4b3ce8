"""How good scores are: as probabilities on impressions, else as rankings among live tweets."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, log_loss

from graph.batch import ACTIONS
from ml.examples import Examples

Metrics = dict[str, Any]


def measure(examples: Examples, scores: np.ndarray, *, calibrated: bool) -> Metrics:
    """Metrics by action, and under `overall`. An action that cannot be judged is left out."""
    by_action, every_rank = {}, []
    for column, action in enumerate(ACTIONS):
        rows = ~np.isnan(examples.labels[:, column] + scores[:, column])
        labels, score = examples.labels[rows, column], scores[rows, column]
        if not 0 < labels.sum() < len(labels):
            continue
        if calibrated:
            by_action[action] = {
                "average_precision": float(average_precision_score(labels, score)),
                "rce": rce(labels, score),
            }
        else:
            every_rank.append(ranks(examples.query[rows], labels, score))
            by_action[action] = _ranking(every_rank[-1])
    if not by_action:
        return {}
    if not calibrated:
        return by_action | {"overall": _ranking(np.concatenate(every_rank))}
    means = {
        name: float(np.mean([metrics[name] for metrics in by_action.values()]))
        for name in ("average_precision", "rce")
    }
    return by_action | {"overall": means}


def headline(metrics: Metrics) -> float:
    """The one figure that models are chosen by."""
    overall = metrics.get("overall", {})
    return float(overall.get("rce", overall.get("mrr", -np.inf)))


def rce(labels: np.ndarray, scores: np.ndarray) -> float:
    """The percentage of cross-entropy saved against always giving these labels' own base rate."""
    base = np.full(len(labels), labels.mean(dtype=np.float64))
    return float(100 * (1 - log_loss(labels, scores) / log_loss(labels, base)))


def ranks(query: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each query with an engaged row: 1 + the rows that score higher + half those that tie."""
    engaged = np.full(query.max() + 1, np.nan)
    engaged[query[labels > 0]] = scores[labels > 0]
    ahead = (scores > engaged[query]) + (scores == engaged[query]) / 2
    return 1 + np.bincount(query, ahead * (labels == 0))[~np.isnan(engaged)]


def _ranking(places: np.ndarray) -> dict[str, float]:
    hits = {f"hits@{k}": float(np.mean(places <= k)) for k in (1, 5, 10)}
    return {"mrr": float(np.mean(1 / places)), **hits}
