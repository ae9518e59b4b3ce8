"""Read a user's table of readers and tweets."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import ACTIONS
from graph.ingest.formats.cells import parse_ids
from graph.ingest.formats.times import parse_times
from graph.ingest.formats.whole_table import read_table
lazy from ml.core.evaluation import parse_probabilities


def read_pairs(path: str | Path, more: Sequence[str] = ()) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The whole table as text, and its `user_id`, `tweet_id` and `at` as models take them."""
    table = read_table(path, ("user_id", "tweet_id"), ("at", *more))
    ids = pl.DataFrame([parse_ids(table[name]) for name in ("user_id", "tweet_id")])
    times = parse_times(table["at"]) if "at" in table.columns else pl.lit(None)
    return table, ids.with_columns(at=times.cast(pl.Int64))


def read_scored_pairs(path: str | Path) -> pl.DataFrame:
    """The pairs with a column for each action, which is null where the table has none."""
    table, pairs = read_pairs(path, ACTIONS)
    if not any(action in table.columns for action in ACTIONS):
        raise Problem(f"{path} has no scores; give it a column like, retweet, reply or quote.")
    blank = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    columns = (table.get_column(action, default=blank.alias(action)) for action in ACTIONS)
    return pairs.with_columns(map(parse_probabilities, columns))
