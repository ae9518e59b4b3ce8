"""80% intervals, from the errors that a model made on posts that it was not fitted to."""

import numpy as np

COVERAGE = 0.8
ROWS_A_KNOT, MAX_KNOTS = 100, 5

# Three lists: levels of forecast growth, and at each the growth at the interval's two ends.
type Knots = list[list[float]]


def growth_to(counts: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """What models predict: how often one more than the count has yet to double."""
    return np.log2((1 + counts) / (1 + so_far)).clip(0)


def counts_after(growth: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    return (1 + so_far) * 2 ** growth.clip(0, 30) - 1


def with_interval(growth: np.ndarray, so_far: np.ndarray, knots: Knots) -> np.ndarray:
    """Counts [rows, 3]: the forecast, then the low and the high end."""
    levels, *offsets = knots
    ends = (counts_after(growth + np.interp(growth, levels, o), so_far) for o in offsets)
    return with_whole_ends(counts_after(growth, so_far), *ends)


def with_whole_ends(forecast: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """[rows, 3], with ends that a count can be: at least the whole numbers around the forecast."""
    shown = forecast.round(2)
    ends = np.minimum(low.round(), np.floor(shown)), np.maximum(high.round(), np.ceil(shown))
    return np.column_stack([forecast, *ends])


def calibrated(growth: np.ndarray, so_far: np.ndarray, labels: np.ndarray) -> Knots:
    """The narrowest intervals that hold COVERAGE of `labels`, given out-of-fold `growth`.

    Tails of a tenth each would hold too many, since counts are whole and often do not grow at all.
    """
    errors, order = growth_to(labels, so_far) - growth, np.argsort(growth, kind="stable")
    cells = np.array_split(order, np.clip(len(order) // ROWS_A_KNOT, 1, MAX_KNOTS))
    levels = [float(growth[cell].mean()) for cell in cells]
    tails = np.linspace(0.4, 0, 41)
    quantiles = np.stack([np.quantile(errors[cell], [tails, 1 - tails]) for cell in cells], axis=-1)
    for offsets in quantiles.swapaxes(0, 1).tolist():
        _, low, high = with_interval(growth, so_far, [levels, *offsets]).T
        if ((low <= labels) & (labels <= high)).mean() >= COVERAGE:
            break
    return [levels, *offsets]
