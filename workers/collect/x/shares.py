"""Each triplet's share of all posts, and what it takes to cover the best of them."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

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
    """Triplets, best first, and the fraction of all posts that each has."""

    triplets: np.ndarray
    shares: np.ndarray

    @classmethod
    def ranked(cls, shares: Mapping[int, float]) -> Self:
        best = sorted((t for t in shares if shares[t] > 0), key=lambda t: (-shares[t], t))
        return cls(np.array(best, np.int64), np.array([shares[t] for t in best], float))

    def as_dict(self) -> dict[int, float]:
        return dict(zip(self.triplets.tolist(), self.shares.tolist(), strict=True))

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


def tokens_per_triplet(requests_per_window: float) -> float:
    """A triplet has an id for every millisecond."""
    return 1000 / IDS_PER_CALL * RATE_WINDOW_SECONDS / requests_per_window


def plan(shares: Shares, percent: float, requests_per_window: int) -> dict[str, Any]:
    triplets = shares.needed(percent)
    return {
        "coverage": percent,
        "tokens": math.ceil(round(triplets * tokens_per_triplet(requests_per_window), 9)),
        "triplets": round(triplets, 3),
        "requests_per_second": round(triplets * 1000 / IDS_PER_CALL, 2),
    }


def estimate(counts: Mapping[int, int], recent: Mapping[int, int] | None = None) -> Shares:
    """Shares from a sample. `recent` is a newer one, and says how busy each datacenter is.

    The largest counts of a small sample are partly luck, and would promise too much. So they are
    drawn towards what a datacenter's servers would have if they were alike.
    """
    load: Counter[int] = Counter()
    for triplet, count in (recent or counts).items():
        load[unpack(triplet)["datacenter"]] += count
    fields, values = unpack(np.array(list(counts), np.int64)), np.array(list(counts.values()))
    shares: dict[int, float] = {}
    for datacenter, count in load.items():
        here = fields["datacenter"] == datacenter
        workers, rows = np.unique(fields["worker"][here], return_inverse=True)
        sequences, columns = np.unique(fields["sequence"][here], return_inverse=True)
        seen = np.zeros((len(workers), len(sequences)))
        seen[rows, columns] = values[here]
        by_worker = _shrunk(seen.sum(1), np.full(len(workers), seen.sum() / len(workers)))
        likely = _shrunk(seen, np.outer(by_worker, seen.sum(0) / seen.sum()))
        likely *= count / load.total() / likely.sum()
        triplets = pack(datacenter, workers[:, None], sequences)
        shares |= zip(triplets.ravel().tolist(), likely.ravel().tolist(), strict=True)
    return Shares.ranked(shares)


def _shrunk(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Keep as much of the difference as chance could hardly explain, by a chi-squared test."""
    terms = ((seen - expected) ** 2 / expected)[expected >= 5]
    chance = terms.size + 2 * math.sqrt(2 * terms.size)
    kept = 1 - chance / terms.sum() if terms.sum() > chance else 0
    return expected + (seen - expected) * kept


def read_shares(path: str | Path) -> Shares:
    """A table of datacenter, worker, sequence and percent_of_tweets. Nothing is rescaled."""
    table = read_table(path, (*_RANGES, PERCENT), ())
    table = table.with_columns(pl.col(PERCENT).str.strip_chars("% \xa0"))
    numbers = {name: parse_numbers(table[name]) for name in (*_RANGES, PERCENT)}
    for name, column in numbers.items():
        most = _RANGES.get(name, 101) - 1
        sound = column.is_between(0, most) & ((column == column.round()) | (name == PERCENT))
        if len(rows := (~sound.fill_null(False)).arg_true()):
            raise Problem(
                f"In row {rows[0] + 1} of {path}, {name} must be a number from 0 to {most}."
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
