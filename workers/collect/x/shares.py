"""Each triplet's share of all posts, and what it takes to cover the best of them."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypedDict

import numpy as np
import polars as pl

from graph.core.errors import Problem
from graph.ingest.formats.cells import parse_numbers
from graph.ingest.formats.whole_table import read_table
from workers.collect.x.endpoints import IDS_PER_CALL, RATE_WINDOW_SECONDS
from workers.collect.x.snowflake import pack, unpack

PERCENT = "percent_of_tweets"
_RANGES = {"datacenter": 32, "worker": 32, "sequence": 4096}


@dataclass(frozen=True)
class Shares:
    """Triplets [n] in order of falling share, and the fraction [n] of all posts that each has."""

    triplets: np.ndarray
    shares: np.ndarray

    @classmethod
    def ranked(cls, shares: Mapping[int, float]) -> Self:
        best = sorted((t for t in shares if shares[t] > 0), key=lambda t: (-shares[t], t))
        return cls(np.array(best, np.int64), np.array([shares[t] for t in best], float))

    def needed(self, percent: float) -> float:
        """How many triplets cover `percent`, the last of them in part."""
        covered = self._covered()
        if percent > covered[-1] + 1e-9:
            raise Problem(
                f"These triplets hold {covered[-1]:.6g}% of all posts; ask for no more than that."
            )
        return float(np.interp(percent, covered, np.arange(len(covered))))

    def coverage(self, triplets: float) -> float:
        """The percent of all posts that this many triplets hold."""
        return float(np.interp(triplets, np.arange(len(self.shares) + 1), self._covered()))

    def _covered(self) -> np.ndarray:
        return 100 * np.r_[0, self.shares.cumsum()]


class Plan(TypedDict):
    """What it takes to collect `coverage` percent of all posts as they are made."""

    coverage: float
    tokens: int
    triplets: float
    requests_per_second: float


class Budget(Plan):
    """Costs are in dollars: for the posts alone, and at most with every author's profile."""

    tweets_per_day: int
    cost_per_day: float
    most_cost_per_day: float


def tokens_per_triplet(requests_per_window: float) -> float:
    """How many tokens it takes to try one triplet's id for every millisecond."""
    return 1000 / IDS_PER_CALL * RATE_WINDOW_SECONDS / requests_per_window


def plan(shares: Shares, percent: float, requests_per_window: int) -> Plan:
    triplets = shares.needed(percent)
    return {
        "coverage": percent,
        "tokens": math.ceil(round(triplets * tokens_per_triplet(requests_per_window), 9)),
        "triplets": round(triplets, 3),
        "requests_per_second": round(triplets * 1000 / IDS_PER_CALL, 2),
    }


def estimate(counts: Mapping[int, int], recent: Mapping[int, int] | None = None) -> Shares:
    """Shares from posts counted by triplet. The `recent` counts set each datacenter's share.

    The largest counts of a small sample are partly luck, and would promise too much. So they are
    shrunk towards what a datacenter's servers would have if they were alike.
    """
    by_datacenter: Counter[int] = Counter()
    for triplet, count in (recent or counts).items():
        by_datacenter[unpack(triplet)["datacenter"]] += count
    fields, values = unpack(np.array(list(counts), np.int64)), np.array(list(counts.values()))
    shares: dict[int, float] = {}
    for datacenter, count in by_datacenter.items():
        inside = fields["datacenter"] == datacenter
        workers, rows = np.unique(fields["worker"][inside], return_inverse=True)
        sequences, columns = np.unique(fields["sequence"][inside], return_inverse=True)
        observed = np.zeros((len(workers), len(sequences)))
        observed[rows, columns] = values[inside]
        by_worker = _shrunk(observed.sum(1), np.full(len(workers), observed.sum() / len(workers)))
        likely = _shrunk(observed, np.outer(by_worker, observed.sum(0) / observed.sum()))
        likely *= count / by_datacenter.total() / likely.sum()
        triplets = pack(datacenter, workers[:, None], sequences)
        shares |= zip(triplets.ravel().tolist(), likely.ravel().tolist(), strict=True)
    return Shares.ranked(shares)


def _shrunk(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Shrink counts towards `expected`, keeping what a chi-squared test says is not chance."""
    terms = ((observed - expected) ** 2 / expected)[expected >= 5]
    chance = terms.size + 2 * math.sqrt(2 * terms.size)
    weight = 1 - chance / terms.sum() if terms.sum() > chance else 0
    return expected + (observed - expected) * weight


def read_shares(path: str | Path) -> Shares:
    """Read a table of datacenter, worker, sequence and percent_of_tweets, without rescaling."""
    table = read_table(path, (*_RANGES, PERCENT), ())
    table = table.with_columns(pl.col(PERCENT).str.strip_chars("% \xa0"))
    numbers = {name: parse_numbers(table[name]) for name in (*_RANGES, PERCENT)}
    for name, column in numbers.items():
        largest = _RANGES.get(name, 101) - 1
        valid = column.is_between(0, largest) & ((column == column.round()) | (name == PERCENT))
        if len(rows := (~valid.fill_null(False)).arg_true()):
            raise Problem(
                f"In row {rows[0] + 1} of {path}, {name} must be a number from 0 to {largest}."
            )
    triplets = pl.Series(pack(*(numbers[name].cast(pl.Int64).to_numpy() for name in _RANGES)))
    if len(rows := (~triplets.is_first_distinct()).arg_true()):
        raise Problem(f"Row {rows[0] + 1} of {path} repeats a triplet; keep one row for each.")
    # Rounding each share can take the sum a little over 100.
    if (total := float(numbers[PERCENT].sum())) > 105:
        raise Problem(f"The shares in {path} add up to {total:.6g}; give them in percent.")
    if not total:
        raise Problem(f"{path} gives no triplet a share; add rows below its header.")
    return Shares.ranked(dict(zip(triplets, numbers[PERCENT] / 100, strict=True)))
