"""Point-in-time counters for a million pairs, against the same values by Polars' as-of joins.

Each side starts from its indexes: the snapshot, and running totals sorted by time.
"""

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.harness import best, report
from graph.ingest.batch import ACTIONS
from graph.snapshot import files
from graph.snapshot.arrays import SHOWN, Arrays
from ml.link import features
from ml.link.features.counters import WINDOWS
from ml.link.pairs import Pairs

PAIRS = 1_000_000
KEYS = ("tweet", "reader", "author", "pair")
COUNTS = (*(f"{action}_count" for action in ACTIONS), "engagements")
VALUES = (*COUNTS, "seconds_since_engagement", *(f"engagements_{name}" for name in WINDOWS))
NAMES = [f"{key}_{name}" for key in KEYS for name in VALUES]


def main() -> None:
    for name, folder in graphs.folders().items():
        compare(name, files.load(graphs.snapshot(folder)).arrays)


def compare(name: str, arrays: Arrays) -> None:
    events, pairs = arrays.events, graphs.pairs(arrays, PAIRS)
    acted = _keyed(arrays, events.user, events.tweet, events.at).with_columns(kind=events.kind)
    totals = {key: _totals(acted.filter(pl.col("kind") < SHOWN), key) for key in KEYS}
    features.compute(arrays, pairs[:10], NAMES)
    ours, values = best(lambda: features.compute(arrays, pairs, NAMES))
    theirs, expected = best(lambda: joined(arrays, totals, pairs))
    np.testing.assert_allclose(values, expected, rtol=1e-6)
    report(f"{len(NAMES)} counters, a million pairs, {name}", "as-of joins", theirs, ours)


def joined(arrays: Arrays, totals: dict[str, pl.DataFrame], pairs: Pairs) -> np.ndarray:
    asked = _keyed(arrays, pairs.user, pairs.tweet, pairs.at).with_row_index().sort("at")
    plans = []
    for key, running in totals.items():

        def before(span: int, *columns: str, key=key, running=running) -> pl.LazyFrame:
            return (
                asked.lazy()
                .select(key, pl.col("at") - span)
                .join_asof(
                    running.lazy().select(key, "at", *columns),
                    on="at",
                    by=key,
                    allow_exact_matches=False,
                    check_sortedness=False,
                )
            )

        since = (pl.col("at") - pl.col("last")) / 1000
        now = before(0, *COUNTS, "last").select(pl.col(COUNTS).fill_null(0), since=since)
        earlier = [
            before(span, "engagements").select(pl.col("engagements").fill_null(0).alias(name))
            for name, span in WINDOWS.items()
        ]
        both = pl.concat([now, *earlier], how="horizontal")
        both = both.with_columns((pl.col("engagements") - pl.col(w)).alias(w) for w in WINDOWS)
        plans.append(both.select(pl.all().cast(pl.Float32).name.prefix(key)))
    found = pl.concat(pl.collect_all(plans), how="horizontal")
    return found[asked["index"].arg_sort()].to_numpy()


def _keyed(arrays: Arrays, users: np.ndarray, tweets: np.ndarray, times: np.ndarray):
    """An unknown author is null, which joins nothing."""
    authors = arrays.content.author
    rows = pl.DataFrame({"reader": users, "tweet": tweets, "author": authors[tweets], "at": times})
    rows = rows.with_columns(pl.col("author").replace(int(authors[-1]), None))
    return rows.with_columns(pair=pl.col("reader").cast(pl.Int64) * 2**32 + pl.col("author"))


def _totals(acted: pl.DataFrame, key: str) -> pl.DataFrame:
    kinds = [*(pl.col("kind") == kind for kind in range(SHOWN)), pl.col("kind") >= 0]
    sums = (kind.cum_sum().over(key).alias(name) for kind, name in zip(kinds, COUNTS, strict=True))
    return acted.drop_nulls(key).select(key, "at", *sums, last="at")
