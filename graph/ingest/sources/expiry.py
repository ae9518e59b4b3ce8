"""Expire streamed rows in the batches, as `graph.ingest.writer.expiry` has in the graph."""

import polars as pl

from graph.core.db import Database
from graph.core.lookups import existing_ids
from graph.ingest.batch import TIME
from graph.ingest.sources import batches, catalogue
from graph.ingest.sources.batches import STREAMED, File
from graph.state.store import Store

_CONTENT = ("tags", "links", "mentions")
_LABELS = {"users": "User", "tweets": "Tweet"}


def expire(db: Database, store: Store, before: int) -> None:
    """Drop what a finished sweep up to this time, in epoch milliseconds, took from the graph."""

    def is_old(time: pl.Expr) -> pl.Expr:
        is_streamed = pl.coalesce(f"^{STREAMED}$", False)
        return (is_streamed & (time < pl.lit(before).cast(TIME))).fill_null(False)

    old_post = is_old(pl.col("observed_at"))
    old_event = is_old(pl.col("at").fill_null(pl.lit(0).cast(TIME)))
    with catalogue.locked(db):
        folders = [s.folder for s in catalogue.every(db) if s.kind in ("bluesky", "earlier")]
        files = [file for folder in folders for file in batches.files(store, folder)]
        posts = [file for file in files if file.table == "tweets"]
        old_ids = [f.read("id", "observed_at", STREAMED).filter(old_post)["id"] for f in posts]
        expired = pl.concat([pl.Series(dtype=pl.String), *old_ids]).implode()
        # The posts go last, since a repeat needs them to find their tags, links and mentions.
        for file in sorted(files, key=lambda file: file.table == "tweets"):
            if file.table in _LABELS:
                _expire_nodes(db, file, pl.col("id").is_in(expired), old_post)
            elif file.table in _CONTENT:
                _drop(file, pl.col("tweet_id").is_in(expired))
            elif file.table in ("follows", "engagements"):
                _drop(file, old_event)


def _drop(file: File, is_expired: pl.Expr) -> None:
    rows = file.read()
    if (kept := rows.remove(is_expired)).height < rows.height:
        file.replace(kept)


def _expire_nodes(db: Database, file: File, is_expired: pl.Expr, is_old: pl.Expr) -> None:
    """Drop the users or tweets that the graph no longer has, and turn old posts into stubs."""
    rows = file.read()
    stored = existing_ids(db, _LABELS[file.table], rows["id"].unique().sort().to_list())
    kept = rows.filter(pl.col("id").is_in(stored))
    if file.table == "tweets":
        # An edit's row of `created_at` is undated, and goes with the post.
        is_stub = is_old | (is_expired & pl.col("observed_at").is_null())
        content = pl.exclude("id", "author_id", STREAMED)
        kept = kept.with_columns(pl.when(~is_stub).then(content).name.keep())
    if not kept.equals(rows):
        file.replace(kept)
