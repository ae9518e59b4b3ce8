"""The only way into the social graph. Batches commute and repeat: any order gives one graph.

One exception is a reversible delete, after which any row may bring its account or post back.
Another is a handle that two ids have held: what was merged while only one was known stays merged.
"""

from collections import ChainMap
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
from graph.ingest.writer.forgotten_handles import bar_by_handle, delete_holders
from graph.ingest.writer.identity import (
    handle_only_ids,
    implied_profiles,
    is_handle,
    renamed,
    shared_posts,
)
from graph.ingest.writer.merges import (
    credit_posts,
    merge_users,
    stored_authorships,
)
from graph.ingest.writer.nodes import write_labels, write_links
from graph.ingest.writer.notices import delete_if_owned
from graph.ingest.writer.reposts import match_posts, match_posts_of, write_reposts
from graph.ingest.writer.rows import (
    handle_mentions,
    repost_rows,
    row_edges,
    table,
    tie_rows,
)
from graph.ingest.writer.ties import write_ties
from graph.ingest.writer.transaction import Effects, Transaction, transact
from graph.ingest.writer.tweets import CONFLICTS, write_tweets
from graph.ingest.writer.users import write_handle_mentions, write_users
from graph.ingest.writer.withdrawals import records_since, withdraw

# Rows in one transaction.
EDGE_ROWS = 50_000
NODE_ROWS = 10_000
MERGED_USERS = 2_000

# `commit(work, *arguments)` calls `work(tx, *arguments)`, and `in_slices(rows, size, work,
# *arguments)` calls `work(tx, *arguments, slice)` for each slice.
Commit = Callable[..., Any]
InSlices = Callable[..., list[Any]]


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
        return _merge(part, may_delete, commit, in_slices)

    deletes = table(batch, "deletes")
    if (permanent := deletes.remove("reversible")).height:
        run_deletes(delete_holders, permanent.filter(is_handle("id"), kind="user"))
        run_deletes(delete_if_owned, permanent)
    conflicts = merge(Batch({n: rows for n, rows in batch.tables.items() if n != "deletes"}))
    # These come last, since nothing would keep the batch's own rows out afterwards.
    if (reversible := deletes.filter("reversible")).height:
        run_deletes(withdraw, reversible)
        if len(later := records_since(batch, batch.table("deletes").filter("reversible"))):
            merge(later)
    return Written(conflicts, effects)


def _merge_at_once(tx: Transaction, batch: Batch, may_delete: bool) -> pl.DataFrame:
    def commit(work: Callable[..., Any], *arguments: Any) -> Any:
        return work(tx, *arguments)

    def in_slices(
        rows: pl.DataFrame, _: int, work: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        return [commit(work, *arguments, rows)] if rows.height else []

    return _merge(batch, may_delete, commit, in_slices)


def _merge(batch: Batch, may_delete: bool, commit: Commit, in_slices: InSlices) -> pl.DataFrame:
    """Write all tables but the deletes, and return the conflicts."""
    batch, named = _write_users(batch, may_delete, commit, in_slices)

    tweets = table(batch, "tweets").sort("id", maintain_order=True)
    refusals = in_slices(tweets, NODE_ROWS, write_tweets, may_delete)
    conflicts = pl.concat([pl.DataFrame(schema=CONFLICTS), *refusals])
    accepted = tweets.join(conflicts, on=["id", "author_id"], how="anti")
    refused = conflicts.join(accepted, on="id", how="anti").select(tweet_id="id")

    def entities(name: str) -> pl.DataFrame:
        return table(batch, name).join(refused, on="tweet_id", how="anti")

    mentions = entities("mentions")
    in_slices(handle_mentions(mentions), EDGE_ROWS, write_handle_mentions)
    in_slices(entities("links").sort("url"), NODE_ROWS, write_links)
    for edge_type, rows in row_edges(batch, entities("tags"), mentions):
        edge_writer = BulkEdgeWriter(edge_type, rows)
        in_slices(edge_writer.rows, EDGE_ROWS, edge_writer.write)

    if (accepted.height or named) and commit(_has, "Wording"):
        in_slices(accepted.select("id"), EDGE_ROWS, match_posts)
        in_slices(pl.DataFrame({"id": named}), NODE_ROWS, match_posts_of)
    if batch.tables.keys() & {"reposts", "ties"}:
        in_slices(repost_rows(batch).sort("author_id", "text"), EDGE_ROWS, write_reposts)
        in_slices(tie_rows(batch).sort("src", "dst"), EDGE_ROWS, write_ties)

    in_slices(table(batch, "labels"), NODE_ROWS, write_labels)
    if len(unmerged := handle_only_ids(batch)):
        # Another writer may have brought the real id of one meanwhile.
        in_slices(_handles(unmerged.str.slice(1)), MERGED_USERS, merge_users)
    return conflicts


def _write_users(
    batch: Batch, may_delete: bool, commit: Commit, in_slices: InSlices
) -> tuple[Batch, list[str]]:
    """Write the profiles, and merge the users known only by handle whose id is now known.

    Returns the batch with real ids wherever they are known, and the stored users who have now got a
    handle.
    """
    handle_only, named = handle_only_ids(batch), list[str]()

    def write_profiles(users: pl.DataFrame) -> None:
        for ids in in_slices(users.sort("id"), NODE_ROWS, _write_profiles, may_delete):
            named.extend(ids)

    if not (len(handle_only) or commit(_has, "handle-only user")):
        write_profiles(table(batch, "users"))
        return batch, named

    authorships = batch.table("tweets").select("id", "author_id").drop_nulls().unique()
    stored = in_slices(authorships.select("id"), EDGE_ROWS, stored_authorships)
    shared = shared_posts(pl.concat([authorships, *stored]))
    users = table(Batch.concat([batch, implied_profiles(handle_only, shared)]), "users")
    write_profiles(real := users.remove(is_handle("id")))
    handles = _handles(pl.concat([handle_only.str.slice(1), real["screen_name"]]))
    aliases = dict(ChainMap(*in_slices(handles, MERGED_USERS, merge_users)))
    in_slices(shared.remove(pl.col("alias").is_in(list(aliases))), NODE_ROWS, credit_posts)
    write_profiles(users.filter(is_handle("id")).with_columns(pl.col("id").replace(aliases)))
    return renamed(batch, aliases, shared), named


def _has(tx: Transaction, kind: str) -> bool:
    return tx.has[kind]


def _write_profiles(tx: Transaction, may_delete: bool, users: pl.DataFrame) -> list[str]:
    bar_by_handle(tx, may_delete, users)
    return write_users(tx, users)


def _handles(names: pl.Series) -> pl.DataFrame:
    """The distinct names, case-folded, as the column `handle`."""
    handles = {name.casefold() for name in names.drop_nulls()}
    return pl.Series("handle", sorted(handles), pl.String).to_frame()
