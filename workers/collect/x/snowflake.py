"""Snowflake ids: a time in milliseconds, then a triplet of datacenter, worker and sequence.

A triplet is held as one number, the id's low 22 bits.
"""

from typing import Any, TypedDict

import numpy as np

from graph.core.clock import iso
from graph.core.errors import Problem

EPOCH = 1_288_834_974_657
LAST_SEQUENTIAL = 29_700_859_247
TRIPLET_BITS = 22
# Where the sampled stream was last reported to lie. The collector measures it for itself.
SAMPLED = range(657, 667)
# The academic stream was this wide. Anything wider is not sampled by the millisecond.
_WIDEST = 100


class Decoded(TypedDict):
    id: str
    time: str
    millisecond: int
    datacenter: int
    worker: int
    sequence: int
    in_sampled_stream: bool


def time_of(ids: Any) -> Any:
    """The epoch milliseconds of an id, or of an array of them."""
    return (ids >> TRIPLET_BITS) + EPOCH


def triplet_of(ids: Any) -> Any:
    return ids & (2**TRIPLET_BITS - 1)


def pack(datacenter: Any, worker: Any, sequence: Any) -> Any:
    return datacenter << 17 | worker << 12 | sequence


def unpack(triplets: Any) -> dict[str, Any]:
    return {
        "datacenter": triplets >> 17,
        "worker": triplets >> 12 & 31,
        "sequence": triplets & 4095,
    }


def compose(times: Any, triplets: Any) -> Any:
    return (times - EPOCH) << TRIPLET_BITS | triplets


def decode(text: str) -> Decoded:
    """The parts of one id: its time, datacenter, worker and sequence."""
    id = int(text)
    if id <= LAST_SEQUENTIAL:
        raise Problem(f"{id} is from before November 2010, when ids only counted up.")
    if id >= 2**63:
        raise Problem(f"{id} is too large for a Snowflake id; check its digits.")
    millisecond = time_of(id) % 1000
    triplet = unpack(triplet_of(id))
    return {
        "id": text,
        "time": iso(time_of(id)),
        "millisecond": millisecond,
        "datacenter": triplet["datacenter"],
        "worker": triplet["worker"],
        "sequence": triplet["sequence"],
        "in_sampled_stream": millisecond in SAMPLED,
    }


def sampled_milliseconds(histogram: np.ndarray) -> range:
    """The milliseconds of each second in which a sample's posts lie; empty if they are spread.

    `histogram` [1000] counts the posts by millisecond. The outer 0.2% on each side are ignored.
    """
    total = histogram.sum()
    if total < 30:
        return range(0)
    first, last = np.searchsorted(histogram.cumsum(), [0.002 * total, 0.998 * total]).tolist()
    return range(first, last + 1) if last - first < _WIDEST else range(0)


def guess(triplets: np.ndarray, times: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Ids [count] made of `times` and the first `triplets`, and each id's index in `triplets`.

    The last triplet may get only some of the times, which are then spread evenly.
    """
    whole, rest = divmod(min(count, len(triplets) * len(times)), max(len(times), 1))
    spread = times[np.arange(rest) * len(times) // max(rest, 1)]
    ranks = np.r_[np.repeat(np.arange(whole), len(times)), np.full(rest, whole)]
    return compose(np.r_[np.tile(times, whole), spread], triplets[ranks]), ranks
