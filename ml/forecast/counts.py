"""What the graph knows of a post's counts: its dated engagements, and its public counts."""

import numpy as np
import polars as pl

from graph.core.clock import now
from graph.ingest.batch import ACTIONS, TWEET_COUNTS
from graph.ingest.fields import MISSING
from graph.snapshot.arrays import KINDS, Arrays, Index, expanded
from graph.snapshot.files import Snapshot
from ml.core.compiling import allocating


@allocating
def count_below(index: Index, keys: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """For each of `keys`, how many of its items are below its cut."""
    counts = np.empty(len(keys), np.int64)
    for row, key in enumerate(keys):
        items = index.items[index.start[key] : index.start[key + 1]]
        counts[row] = np.searchsorted(items, cuts[row])
    return counts


def latest(
    index: Index, keys: np.ndarray, cuts: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each key's last `most` items below its cut. Returns their places in `keys`, and the items."""
    first = index.start[keys]
    end = first + count_below(index, keys, cuts)
    places, positions = expanded(np.maximum(first, end - most), end)
    return places, index.items[positions]


def engagements(arrays: Arrays, keys: np.ndarray, at: np.ndarray, by: str = "tweet") -> np.ndarray:
    """[keys, ACTIONS]: the dated engagements strictly before `at`. `by` names one of `Tallies`."""
    tally, cuts = getattr(arrays.tallies, by), np.searchsorted(arrays.events.at, at)
    first = keys.astype(np.int64) * KINDS
    return np.column_stack([count_below(tally, first + kind, cuts) for kind in range(len(ACTIONS))])


def public_counts(snapshot: Snapshot, tweets: np.ndarray) -> pl.DataFrame:
    """Every observation: its `place` in `tweets`, `action`, `count` and `counted_at` or UNDATED."""
    lists = snapshot.tables.nodes["Tweet"]["history"].gather(tweets, null_on_oob=True)
    width = 1 + len(TWEET_COUNTS)
    rows = lists.explode().drop_nulls().to_numpy().reshape(-1, width)
    places = np.repeat(np.arange(len(tweets)), lists.list.len().fill_null(0).to_numpy() // width)
    counts = {action: rows[:, 1 + TWEET_COUNTS.index(f"{action}_count")] for action in ACTIONS}
    return (
        pl.DataFrame({"place": places, "counted_at": rows[:, 0], **counts})
        .unpivot(index=["place", "counted_at"], variable_name="action", value_name="count")
        .filter(pl.col("count") != MISSING)
    )


def present(snapshot: Snapshot) -> int:
    """The default time of a forecast: just after the newest event or public count."""
    counted_at = snapshot.arrays.tweet_counts.at
    return max(snapshot.present(), int(counted_at[counted_at <= now()].max(initial=-1)) + 1)
