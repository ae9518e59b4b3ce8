"""Turning values into buckets as the papers do."""

import zlib

import numpy as np
import polars as pl

from graph.core.schema import DAY

BUCKETS = 50


def quantile_edges(values: np.ndarray) -> list[float]:
    """The edges of at most BUCKETS buckets with equally many of the known `values`."""
    known = values[~np.isnan(values)]
    inner = np.linspace(0, 1, BUCKETS + 1)[1:-1]
    return np.unique(np.quantile(known, inner)).tolist() if len(known) else []


def bucketed(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """Each value's bucket; BUCKETS for an unknown one."""
    return np.where(np.isnan(values), BUCKETS, np.searchsorted(edges, values, side="right"))


def hashed(values: pl.Series, size: int, name: str = "") -> np.ndarray:
    """A bucket for each value that is the same in every process; `size` for null."""
    distinct = values.drop_nulls().unique()
    codes = [zlib.crc32(f"{name}={value}".encode()) % size for value in distinct]
    if not codes:
        return np.full(len(values), size)
    return values.replace_strict(distinct, codes, default=size, return_dtype=pl.Int64).to_numpy()


def created_day(at: np.ndarray, account_days: np.ndarray) -> np.ndarray:
    """The day since 1970 on which an account was made, from its age at `at`."""
    return np.round(at / DAY - account_days)
