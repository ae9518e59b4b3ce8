"""How far forecasts are from the true counts."""

import numpy as np

from graph.ingest.batch import ACTIONS
from ml.core.results import Metrics
from ml.forecast.examples import Examples
from ml.forecast.model import Forecasts

RESAMPLES = 200


def sums_by_post(examples: Examples, forecasts: Forecasts) -> dict[str, np.ndarray]:
    """For each action and `overall`, sums [4, posts] over a post's labelled rows.

    They are of the squared log error, that of no growth, the labels within their interval, and 1.
    """
    sums, post = {}, examples.post
    for column, action in enumerate(ACTIONS):
        if (known := ~np.isnan(examples.labels[:, column] + forecasts[:, column, 0])).any():
            labels = examples.labels[known, column]
            forecast, low, high = forecasts[known, column].T
            guesses = forecast, examples.inputs.so_far(action)[known]
            errors = (np.log2((1 + guess) / (1 + labels)) ** 2 for guess in guesses)
            terms = (*errors, (low <= labels) & (labels <= high), np.ones(len(labels)))
            sums[action] = np.stack([np.bincount(post[known], t, post[-1] + 1) for t in terms])
    return {"overall": np.sum(list(sums.values()), axis=0), **sums} if sums else {}


def measure(examples: Examples, forecasts: Forecasts) -> Metrics:
    sums = sums_by_post(examples, forecasts).items()
    return {target: _figures(terms.sum(axis=1)) for target, terms in sums}


def skill_by_post(examples: Examples, forecasts: Forecasts) -> np.ndarray:
    """Each post's term in the overall skill, which is their mean."""
    errors, unchanged, *_ = sums_by_post(examples, forecasts).get("overall", np.empty((4, 0)))
    return 1 - errors * len(errors) / (unchanged.sum() or 1)


def bootstrap(examples: Examples, forecasts: Forecasts, seed: int) -> dict[str, dict[str, list]]:
    """A 95% interval for each figure of `measure`, from resampling posts."""
    draws = np.random.default_rng(seed).poisson(size=(examples.post_count, RESAMPLES))
    intervals = {}
    for target, terms in sums_by_post(examples, forecasts).items():
        runs = [_figures(sums) for sums in (terms @ draws).T]
        intervals[target] = {
            name: np.quantile([run[name] for run in runs], [0.025, 0.975]).tolist()
            for name in runs[0]
        }
    return intervals


def _figures(sums: np.ndarray) -> dict[str, float]:
    """Skill is the share of the error of no growth that a model removes."""
    error, unchanged, covered, rows = sums.tolist()
    skill = 1 - error / unchanged if unchanged else 0
    return {"msle": error / (rows or 1), "skill": skill, "coverage": covered / (rows or 1)}
