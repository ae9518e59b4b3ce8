"""Helpers for a model's input matrix [rows, columns], in which NaN is an unknown value."""

import numpy as np


def varying_columns(values: np.ndarray) -> np.ndarray:
    """A mask [columns] of those that tell any two rows apart."""
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    return (low < high) | (np.isnan(values).any(axis=0) & ~np.isnan(low))


def signed_log(values: np.ndarray) -> np.ndarray:
    """`log(1 + |x|)` with the sign of x, since counts span many orders of magnitude."""
    return np.sign(values) * np.log1p(np.abs(values))
