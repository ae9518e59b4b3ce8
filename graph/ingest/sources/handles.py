"""Who has held which handle, by the batches alone."""

import polars as pl

from graph.ingest.batch import Batch
from graph.ingest.sources.batches import File, gathered
from graph.ingest.writer.identity import implied_profiles, is_handle, shared_posts
from graph.ingest.writer.rows import casefolded_pairs


def outline(files: list[File]) -> Batch:
    """The users' `id` and `screen_name`, and the tweets' `id` and `author_id`."""
    columns = {"users": "screen_name", "tweets": "author_id"}
    return Batch({table: gathered(files, table, "id", name) for table, name in columns.items()})


def holdings(batch: Batch) -> pl.DataFrame:
    """Each real id (`src`) with each case-folded handle (`dst`) that the batch shows it to have."""
    shared = shared_posts(batch.table("tweets").select("id", "author_id"))
    implied = implied_profiles(pl.Series(dtype=pl.String), shared)
    users = pl.concat(rows.table("users").select("id", "screen_name") for rows in (batch, implied))
    return casefolded_pairs(users.remove(is_handle("id")), "id", "screen_name").unique()
