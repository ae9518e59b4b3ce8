"""Find a request's ids in a snapshot. Polars would take longer than the model to do so."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from graph.snapshot.arrays import Index
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from graph.snapshot.segmented import Segmented
from ml.core.compiling import compiled, subroutine


def find(snapshot: Snapshot, label: str, ids: Sequence[str | None]) -> np.ndarray:
    """Each id's number among the nodes of `label`; for an unknown one, that of the blank row."""
    if isinstance(snapshot, Segmented):
        found = (find(segment, label, ids) for segment in (snapshot.base, snapshot.recent))
        return snapshot.numbered(label, *found)
    if len(ids) > 1 and ids.count(ids[0]) == len(ids):  # One reader, many candidates.
        return find(snapshot, label, ids[:1]).repeat(len(ids))
    # No text encodes to this byte.
    queries = [b"\xff" if key is None else key.encode(errors="surrogatepass") for key in ids]
    rows = np.empty(len(ids), np.int32)
    stored, wanted = _keys(snapshot, label), _pack(list(map(len, queries)), b"".join(queries))
    _search(stored.start, stored.items, wanted.start, wanted.items, rows)
    return rows


@once_a_snapshot
def _keys(snapshot: Snapshot, label: str, /) -> Index:
    keys = snapshot.tables.nodes[label]["key"]
    return _pack(keys.str.len_bytes().to_numpy(), keys.str.join().cast(pl.Binary).item())


def _pack(lengths: np.ndarray | list[int], joined: bytes) -> Index:
    start = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=start[1:], dtype=np.int64)
    return Index.packed(start, np.frombuffer(joined, np.uint8))


@compiled
def _search(
    start: np.ndarray,
    items: np.ndarray,
    query_start: np.ndarray,
    texts: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Binary search for each query among the keys. numba takes plain arrays sooner than tuples."""
    size = len(start) - 1
    for i in range(len(rows)):
        low, high, rows[i] = 0, size, size
        while low < high:
            middle = (low + high) >> 1
            key = items[start[middle] : start[middle + 1]]
            order = _compare(key, texts[query_start[i] : query_start[i + 1]])
            if order == 0:
                rows[i] = middle
                break
            low, high = (middle + 1, high) if order < 0 else (low, middle)


@subroutine
def _compare(a: np.ndarray, b: np.ndarray) -> int:
    """By bytes, which is the order that the snapshot's keys are in."""
    for place in range(min(len(a), len(b))):
        if a[place] != b[place]:
            return -1 if a[place] < b[place] else 1
    return len(a) - len(b)
