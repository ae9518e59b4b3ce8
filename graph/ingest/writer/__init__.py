"""The only way into the social graph. Batches commute and repeat: any order gives one graph.

The exception is a reversible delete, after which any row may bring its account or post back.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl

from graph.core.db import Database
from graph.core.errors import TooLarge
from graph.ingest.batch import Batch
from graph.ingest.writer.bulk_edges import BulkEdgeWriter
from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.nodes import write_labels, write_nodes
from graph.ingest.writer.notices import delete_if_owned
from graph.ingest.writer.rows import handle_mentions, last_labels, row_edges, table
from graph.ingest.writer.transaction import Effects, Transaction, transact
from graph.ingest.writer.tweets import CONFLICTS, write_tweets
from graph.ingest.writer.users import write_handle_mentions, write_users
from graph.ingest.writer.withdrawals import records_since, withdraw

# Rows in one transaction.
EDGE_ROWS = 50_000
NODE_ROWS = 10_000


@dataclass
class Written:
    """`conflicts` has the tweet rows that were refused for their author; see `write_tweets`."""

    conflicts: pl.DataFrame
    effects: Effects


def write(
    db: Database,
    batch: Batch,
    progress: Callable[[int, int], None] = lambda done, rows: None,
    *,
    streamed: bool = False,
    may_delete: bool = True,
) -> Written:
    """Merge `batch` into the graph, calling `progress(rows done, rows)` after each transaction.

    What only `streamed` batches have brought can expire; see `graph.ingest.writer.expiry`. For
    `may_delete`, see `write_tweets`; such a batch must have no deletes.
    """
    done, total, effects = 0, len(batch), Effects()

    def commit[T](work: Callable[..., T], *arguments: Any) -> T:
        result, new_effects = transact(
            db, lambda tx: (work(tx, *arguments), tx.effects), streamed=streamed
        )
        effects.update(new_effects)
        return result

    def in_slices(
        rows: pl.DataFrame, size: int, work: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        nonlocal done
        results: list[Any] = []
        while rows.height:
            try:
                results.append(commit(work, *arguments, rows.head(size)))
            except TooLarge:
                if size == 1:
                    raise
                size = max(1, min(size, rows.height) // 4)
                continue
            done, rows = done + min(size, rows.height), rows.slice(size)
            progress(min(done, total), total)
        return results

    def run_deletes(work: Callable[..., bool], rows: pl.DataFrame) -> None:
        while not all(in_slices(rows, NODE_ROWS, partial(work, max_edges=NODE_ROWS))):
            pass

    def merge(part: Batch) -> pl.DataFrame:
        # One transaction looks each node up once, whichever tables name it.
        if 0 < len(part) <= EDGE_ROWS:
            with suppress(TooLarge):
                conflicts = commit(_merge_at_once, part, may_delete)
                progress(total, total)
                return conflicts
        return _merge(part, may_delete, in_slices)

    deletes = table(batch, "deletes")
    run_deletes(delete_if_owned, deletes.remove("reversible"))
    conflicts = merge(Batch({n: rows for n, rows in batch.tables.items() if n != "deletes"}))
    # These come last, since nothing would keep the batch's own rows out afterwards.
    if (reversible := deletes.filter("reversible")).height:
        run_deletes(withdraw, reversible)
        if len(later := records_since(batch, batch.table("deletes").filter("reversible"))):
            merge(later)
    return Written(conflicts, effects)


def _merge_at_once(tx: Transaction, batch: Batch, may_delete: bool) -> pl.DataFrame:
    def in_slices(
        rows: pl.DataFrame, _: int, work: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        return [work(tx, *arguments, rows)] if rows.height else []

    return _merge(batch, may_delete, in_slices)


def _merge(batch: Batch, may_delete: bool, in_slices: Callable[..., list[Any]]) -> pl.DataFrame:
    """Write all tables but the deletes, and return the conflicts.

    `in_slices(rows, size, work, *arguments)` calls `work(tx, *arguments, slice)` for each slice.
    """
    in_slices(table(batch, "users").sort("id"), NODE_ROWS, write_users)

    tweets = table(batch, "tweets").sort("id", maintain_order=True)
    refusals = in_slices(tweets, NODE_ROWS, write_tweets, may_delete)
    conflicts = pl.concat([pl.DataFrame(schema=CONFLICTS), *refusals])
    accepted = tweets.join(conflicts, on=["id", "author_id"], how="anti")
    refused = conflicts.join(accepted, on="id", how="anti").select(tweet_id="id")

    def entities(name: str) -> pl.DataFrame:
        return table(batch, name).join(refused, on="tweet_id", how="anti")

    mentions = entities("mentions")
    in_slices(handle_mentions(mentions), EDGE_ROWS, write_handle_mentions)
    in_slices(entities("links").sort("url"), NODE_ROWS, _write_links)
    for edge_type, rows in row_edges(batch, entities("tags"), mentions):
        edge_writer = BulkEdgeWriter(edge_type, rows)
        in_slices(edge_writer.rows, EDGE_ROWS, edge_writer.write)

    in_slices(last_labels(table(batch, "labels")), NODE_ROWS, write_labels)
    return conflicts


def _write_links(tx: Transaction, links: pl.DataFrame) -> None:
    alive = tx.resolve("Tweet", links["tweet_id"])
    links = links.join(alive, left_on="tweet_id", right_on="key", how="semi")
    write_nodes(tx, "Link", links.select("domain", id="url").unique())
    write_edges(tx, "LINKS_TO", links.select(src="tweet_id", dst="url"))
