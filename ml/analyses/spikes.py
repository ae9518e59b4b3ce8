"""Counts that far more accounts have than their neighbouring counts (Alhosseini 2023, 4.2.2)."""

import numpy as np
import polars as pl

# A bin is a spike if it has SPIKE times the mean of the two beside it, and enough accounts.
SPIKE, SPIKE_BIN, SPIKE_ACCOUNTS = 3, 10, 20


def spikes(counts: np.ndarray) -> pl.DataFrame:
    """Each `bin` (count // SPIKE_BIN) that stands out, its `accounts` and the `expected` number.

    `counts` has one value an account, NaN where unknown.
    """
    usual = counts[(counts >= 0) & (counts < 1e6)]
    accounts = np.bincount((usual // SPIKE_BIN).astype(np.int64), minlength=3)
    accounts = np.append(accounts, 0)  # So that the highest bin has two neighbours as well.
    inner, beside = accounts[1:-1], (accounts[:-2] + accounts[2:]) / 2
    return pl.DataFrame(
        {"bin": np.arange(1, len(accounts) - 1), "accounts": inner, "expected": beside}
    ).filter((inner > SPIKE * beside) & (inner >= SPIKE_ACCOUNTS))
