"""The only way into the social graph. Batches commute and repeat: any order gives one graph."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from graph.batch import Batch
from graph.db import Database
from graph.errors import TooLarge
from graph.writer.deletes import delete
from graph.writer.edges import write_edges
from graph.writer.nodes import write_labels, write_nodes
from graph.writer.rows import last_labels, listed_edges, named_mentions, table
from graph.writer.survey import Survey
from graph.writer.transaction import Transaction, transact
from graph.writer.tweets import CONFLICTS, write_tweets
from graph.writer.users import write_named, write_users

# Rows in one transaction.
EDGE_ROWS = 50_000
NODE_ROWS = 10_000


@dataclass
class Written:
    """`conflicts` holds the tweet rows that were refused for naming another author."""

    conflicts: pl.DataFrame


def write(
    db: Database,
    batch: Batch,
    progress: Callable[[int, int], None] = lambda done, rows: None,
    *,
    streamed: bool = False,
) -> Written:
    """Merge `batch` into the graph, calling `progress(rows done, rows)` after each transaction.

    What only `streamed` batches have brought can expire; see `graph.writer.expiry`.
    """
    done, total = 0, len(batch)

    def run(rows: pl.DataFrame, size: int, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        nonlocal done
        results: list[Any] = []
        while rows.height:
            try:
                results.append(transact(db, work, *arguments, rows.head(size), streamed=streamed))
            except TooLarge:
                if size == 1:
                    raise
                size = max(1, min(size, rows.height) // 4)
                continue
            done, rows = done + min(size, rows.height), rows.slice(size)
            progress(min(done, total), total)
        return results

    deletes = table(batch, "deletes")
    while not all(run(deletes, NODE_ROWS, lambda tx, rows: delete(tx, rows, NODE_ROWS))):
        pass
    # One transaction looks each node up once, whichever tables name it.
    if 0 < total - deletes.height <= EDGE_ROWS:
        with suppress(TooLarge):
            written = transact(db, _merge_at_once, batch, streamed=streamed)
            progress(total, total)
            return written
    return _merge(batch, run)


def _merge_at_once(tx: Transaction, batch: Batch) -> Written:
    def run(rows: pl.DataFrame, _: int, work: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [work(tx, *arguments, rows)] if rows.height else []

    return _merge(batch, run)


def _merge(batch: Batch, run: Callable[..., list[Any]]) -> Written:
    """`run(rows, size, work, *arguments)` gives `work` a transaction and the rows, in slices."""
    run(table(batch, "users").sort("id"), NODE_ROWS, write_users)

    tweets = table(batch, "tweets").sort("id", maintain_order=True)
    conflicts = pl.concat([pl.DataFrame(schema=CONFLICTS), *run(tweets, NODE_ROWS, write_tweets)])
    accepted = tweets.join(conflicts, on=["id", "author_id"], how="anti")
    refused = conflicts.join(accepted, on="id", how="anti").select(tweet_id="id")

    def entities(name: str) -> pl.DataFrame:
        return table(batch, name).join(refused, on="tweet_id", how="anti")

    mentions = entities("mentions")
    run(named_mentions(mentions), EDGE_ROWS, write_named)
    run(entities("links").sort("url"), NODE_ROWS, _write_links)
    for edge_type, rows in listed_edges(batch, entities("tags"), mentions):
        survey = Survey(edge_type, rows)
        run(survey.rows, EDGE_ROWS, survey.write)

    run(last_labels(table(batch, "labels")), NODE_ROWS, write_labels)
    return Written(conflicts)


def _write_links(tx: Transaction, links: pl.DataFrame) -> None:
    alive = tx.resolve("Tweet", links["tweet_id"])
    links = links.join(alive, left_on="tweet_id", right_on="key", how="semi")
    write_nodes(tx, "Link", links.select("domain", id="url").unique())
    write_edges(tx, "LINKS_TO", links.select(src="tweet_id", dst="url"))
