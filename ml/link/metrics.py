"""How good scores are: as probabilities on impressions, else as rankings among live tweets."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graph.ingest.batch import ACTIONS
from ml.core.metrics import cross_entropy, tie_ends
from ml.core.results import Metrics
from ml.link.examples import Examples

# From a weight for each query to an action's metrics.
Metric = Callable[[np.ndarray], dict[str, float]]

RESAMPLES = 200


def measure(examples: Examples, scores: np.ndarray, calibrated: bool) -> Metrics:
    """Metrics by action, and under `overall`. An action that cannot be judged is left out."""
    weights = np.ones(examples.query.max(initial=0) + 1)
    return _weighted_metrics(examples, scores, calibrated)(weights)


def intervals(
    examples: Examples, scores: np.ndarray, calibrated: bool, seed: int
) -> dict[str, Any]:
    """Like `measure`, with each figure's 95% bootstrap interval over queries as [low, high]."""
    weighted, random = _weighted_metrics(examples, scores, calibrated), np.random.default_rng(seed)
    size = examples.query.max(initial=0) + 1
    draws = [weighted(random.poisson(1, size).astype(np.float64)) for _ in range(RESAMPLES)]
    return {
        action: {
            name: np.nanquantile([draw[action][name] for draw in draws], [0.025, 0.975]).tolist()
            for name in figures
        }
        for action, figures in draws[0].items()
    }


def by_query(examples: Examples, scores: np.ndarray, calibrated: bool) -> np.ndarray:
    """Each query's term in RCE or MRR, up to scale and shift, to tell a lead from noise."""
    total = np.zeros(examples.query.max(initial=0) + 1)
    for _, query, labels, score in measurable_actions(examples, scores):
        if calibrated:
            baseline = cross_entropy(labels, labels.mean()).mean()
            total[query] -= cross_entropy(labels, score) / baseline
        else:
            total[query[labels > 0]] += 1 / ranks(query, labels, score)
    return total[np.unique(examples.query)]


def measurable_actions(
    examples: Examples, scores: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Each action that was both taken and not, with the query, label and score of its rows."""
    for column, action in enumerate(ACTIONS):
        rows = ~np.isnan(examples.labels[:, column] + scores[:, column])
        labels = examples.labels[rows, column].astype(np.float64)
        if 0 < labels.sum() < len(labels):
            yield action, examples.query[rows], labels, scores[rows, column]


def ranks(query: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each query with an engaged row: 1 + the rows that score higher + half those that tie."""
    engaged = np.full(query.max() + 1, np.nan)
    engaged[query[labels > 0]] = scores[labels > 0]
    ahead = (scores > engaged[query]) + (scores == engaged[query]) / 2
    return 1 + np.bincount(query, ahead * (labels == 0))[~np.isnan(engaged)]


def _weighted_metrics(
    examples: Examples, scores: np.ndarray, calibrated: bool
) -> Callable[[np.ndarray], Metrics]:
    """Sorting and ranking are done once, so that each resample only has to add up."""
    by_action = {action: rows for action, *rows in measurable_actions(examples, scores)}
    if calibrated:
        metrics_of = {action: _as_probabilities(*rows) for action, rows in by_action.items()}
    else:
        ranked = {a: (rows[0][rows[1] > 0], ranks(*rows)) for a, rows in by_action.items()}
        if ranked:
            queries, positions = map(np.concatenate, zip(*ranked.values(), strict=True))
            ranked["overall"] = (queries, positions)
        metrics_of = {action: _as_ranking(*rows) for action, rows in ranked.items()}

    def weighted(weights: np.ndarray) -> Metrics:
        with np.errstate(divide="ignore", invalid="ignore"):
            metrics = {action: figures(weights) for action, figures in metrics_of.items()}
        if calibrated and metrics:
            each = list(metrics.values())
            metrics["overall"] = {name: float(np.mean([m[name] for m in each])) for name in each[0]}
        return metrics

    return weighted


def _as_ranking(query: np.ndarray, positions: np.ndarray) -> Metric:
    """MRR and hits, from each engagement's query and its rank from 1."""
    values = {"mrr": 1 / positions, **{f"hits@{k}": positions <= k for k in (1, 5, 10)}}
    return lambda weights: {
        name: float(weights[query] @ value / weights[query].sum()) for name, value in values.items()
    }


def _as_probabilities(query: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> Metric:
    """One action's average precision, RCE and PR-AUC. Each array is [rows]."""
    order = np.argsort(-scores, kind="stable")
    query, labels, scores = query[order], labels[order], scores[order]
    losses, steps = cross_entropy(labels, scores), tie_ends(scores)

    def weighted(weights: np.ndarray) -> dict[str, float]:
        weight = weights[query]
        hits, seen = np.cumsum(weight * labels)[steps], np.cumsum(weight)[steps]
        precision = np.where(seen > 0, hits / seen, 1)
        gained, rate = np.diff(hits, prepend=0) / hits[-1], hits[-1] / seen[-1]
        return {
            "average_precision": float(gained @ precision),
            # The share of cross-entropy saved against always giving these rows' own base rate.
            "rce": float(100 * (1 - weight @ losses / seen[-1] / cross_entropy(rate, rate))),
            # The papers' trapezoid area, on which a constant scores about a half.
            "pr_auc": float(gained @ (precision + np.append(1, precision[:-1])) / 2),
        }

    return weighted
