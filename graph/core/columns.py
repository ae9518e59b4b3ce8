"""Python's values, as Bolt and MessagePack give them, as the columns of a frame."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import polars as pl


def as_column(values: Sequence[Any], dtype: pl.DataType) -> pl.Series:
    """A series of these values, in which None is null."""
    if not isinstance(dtype, pl.List):
        return pl.Series(values, dtype=dtype)
    # Polars would make a series of each list; cutting up a single one is many times as quick.
    flat = pl.Series(list(chain.from_iterable(filter(None, values))), dtype=dtype.inner)
    sizes = pl.Series([None if value is None else len(value) for value in values], dtype=pl.Int64)
    size = pl.col("size").fill_null(0)
    cut = pl.lit(flat.implode()).first().list.slice(size.cum_sum() - size, size)
    return (
        sizes.to_frame("size").select(pl.when(pl.col("size").is_not_null()).then(cut)).to_series()
    )
