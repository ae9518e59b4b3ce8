"""k-anonymity by microaggregation: similar rows form a cohort, and all show its typical values."""

import numpy as np
import polars as pl

K = 5
SIGNIFICANT_DIGITS = 2
# In standard deviations: so far from every value that rows without one are set apart first.
_MISSING = -10.0


def anonymous(frame: pl.DataFrame) -> pl.DataFrame:
    """The same rows and columns, changed so that each row equals at least K - 1 others."""
    # When a profile was seen says nothing of how alike two are.
    return typical(frame, cohorts(frame.drop("observed_at", strict=False)))


def cohorts(frame: pl.DataFrame) -> pl.Series:
    """A number for each row, shared by at least K similar rows if there are that many.

    As in Mondrian, a cohort is cut in two along the column in which it varies most, again and
    again. Columns count by their ranks, so neither units nor outliers matter.
    """
    ranks = frame.select(pl.all().rank().cast(pl.Float64))
    scaled = ranks.select(((pl.all() - pl.all().mean()) / pl.all().std()).fill_nan(0))
    points = scaled.fill_null(_MISSING).to_numpy()
    cohort = np.zeros(frame.height, np.int64)
    # The rows of the cohorts that may yet be cut, one cohort after another.
    rows, sizes = np.arange(frame.height), np.array([frame.height])
    while frame.width and (large := sizes >= 2 * K).any():
        rows, sizes = rows[large.repeat(sizes)], sizes[large]
        starts, part = sizes.cumsum() - sizes, np.arange(len(sizes)).repeat(sizes)
        centred = points[rows]
        centred -= (np.add.reduceat(centred, starts) / sizes[:, None])[part]
        spread = np.add.reduceat(centred**2, starts)
        values = centred[np.arange(len(rows)), spread.argmax(1)[part]]
        lower = np.add.reduceat(values < 0, starts, dtype=np.int64).clip(K, sizes - K)
        varied = spread.max(1) > 1e-9 * sizes
        rows = rows[np.lexsort((values, part))][varied[part]]
        sizes = np.column_stack([lower, sizes - lower])[varied].ravel()
        cohort[rows] = cohort.max() + 1 + np.arange(len(sizes)).repeat(sizes)
    return pl.Series(cohort)


def typical(frame: pl.DataFrame, cohort: pl.Series) -> pl.DataFrame:
    """Replace each value by its cohort's, or by null where most of the cohort has none.

    A number is the rounded median, and a flag or text is kept only if the cohort agrees on it.
    `created_at` is the first of the earliest month, and `observed_at` the end of the latest day, so
    that no account seems to act before it exists, and no profile to be known too early.
    """

    def shared(name: str, dtype: pl.DataType) -> pl.Expr:
        column = pl.col(name)
        if name == "observed_at":
            return column.max().dt.truncate("1d").dt.offset_by("1d")
        if name == "created_at":
            value = column.min().dt.truncate("1mo")
        elif dtype.is_numeric():
            median = column.median().cast(pl.Float64).round_sig_figs(SIGNIFICANT_DIGITS)
            value = median.cast(dtype, strict=False)
        else:
            value = pl.when(column.min() == column.max()).then(column.min())
        return pl.when(2 * column.count() > pl.len()).then(value)

    if frame.height < K or not frame.width:
        return frame.clear(frame.height)
    keys = cohort.to_frame("\0cohort")
    values = (shared(name, dtype).alias(name) for name, dtype in frame.schema.items())
    by_cohort = frame.hstack(keys).group_by(keys.columns).agg(values)
    return keys.join(by_cohort, keys.columns, maintain_order="left").select(frame.columns)
