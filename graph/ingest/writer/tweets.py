"""Write tweets with the edges that their own columns imply."""

import polars as pl

from graph.ingest.writer.deletes import delete_records
from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.nodes import write_nodes
from graph.ingest.writer.notices import IS_OWN_ADDRESS, apply_notices
from graph.ingest.writer.rows import IS_STUB, observed_tweets, reply_and_quote_edges
from graph.ingest.writer.transaction import DELETED, Transaction

CONFLICTS = pl.Schema({"id": pl.String, "author_id": pl.String, "known_author_id": pl.String})


def write_tweets(tx: Transaction, may_delete: bool, tweets: pl.DataFrame) -> pl.DataFrame:
    """Write `tweets`, and return as CONFLICTS the rows that would give one a second author.

    Unless it `may_delete`, a row is also refused if it gives a stored tweet a forgotten author,
    which would delete the tweet. Such a conflict has no `known_author_id`.
    """
    tweets = _with_known_author(tx, tweets)
    disputed = (pl.col("author_id") != pl.col("known_author_id")).fill_null(False)
    conflicts = tweets.filter(disputed).select(CONFLICTS.names())
    tweets = tweets.filter(~disputed).drop("known_author_id")
    authorships = tweets.filter(~pl.col("is_posted")).select("id", user_id="author_id").drop_nulls()
    tweets = tweets.drop("is_posted")
    if tweets.is_empty():
        return conflicts

    # Deleting a user deletes their tweets, also those whose authorship arrives afterwards.
    authors = tx.find("User", authorships["user_id"].to_list())
    if deleted := [author for author, node in authors.items() if node == DELETED]:
        orphans = authorships.filter(pl.col("user_id").is_in(deleted))
        if not may_delete:
            stored = [id for id, node in tx.find("Tweet", orphans["id"]).items() if node >= 0]
            spared = orphans.filter(pl.col("id").is_in(stored) & ~IS_OWN_ADDRESS)
            refused = spared.select("id", author_id="user_id")
            conflicts = pl.concat([conflicts, refused], how="diagonal")
            tweets, authorships, orphans = (
                rows.join(spared, on="id", how="anti") for rows in (tweets, authorships, orphans)
            )
        delete_records(tx, orphans)
    apply_notices(tx, authorships)

    write_nodes(tx, "Tweet", observed_tweets(tweets))
    tx.unmark_streamed(tx.resolve("Tweet", tweets.filter(IS_STUB)["id"])["node"])
    write_edges(tx, "POSTED", authorships.select(src="user_id", dst="id"))
    for edge_type, rows in reply_and_quote_edges(tweets):
        write_edges(tx, edge_type, rows)
    return conflicts


def first_author(author: pl.Expr) -> pl.Expr:
    """For each row, the `author` that its tweet gets from these rows. Any other is refused."""
    return author.drop_nulls().first().over("id")


def _with_known_author(tx: Transaction, tweets: pl.DataFrame) -> pl.DataFrame:
    """Add `known_author_id`, the graph's or else the batch's first, and if it `is_posted`."""
    query = """
        UNWIND $nodes AS x MATCH (t) WHERE id(t) = x
        WITH x, t SKIP 0 MATCH (u)-[:POSTED]->(t) RETURN collect(x), collect(u.id)
    """
    nodes_by_id = tx.find("Tweet", tweets["id"].to_list())
    keys = {node: key for key, node in nodes_by_id.items() if node >= 0}
    nodes, authors = tx.single(query, nodes=list(keys))
    known = {keys[node]: author for node, author in zip(nodes, authors, strict=True)}
    stored = pl.col("id").replace_strict(known, default=None, return_dtype=pl.String)
    known_author = pl.coalesce(stored, first_author(pl.col("author_id")))
    return tweets.with_columns(known_author_id=known_author, is_posted=stored.is_not_null())
