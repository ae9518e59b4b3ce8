"""Write tweets with the edges that their own columns imply."""

import polars as pl

from graph.writer.deletes import delete
from graph.writer.edges import write_edges
from graph.writer.nodes import write_nodes
from graph.writer.transaction import Transaction

CONFLICTS = pl.Schema({"id": pl.String, "author_id": pl.String, "known_author_id": pl.String})
_TARGETS = {"reply_to_id": ("REPLY_TO", "REPLIED"), "quote_of_id": ("QUOTE_OF", "QUOTED")}


def write_tweets(tx: Transaction, tweets: pl.DataFrame) -> pl.DataFrame:
    """Write all rows but those that give a tweet a second author, which are returned."""
    tweets = _with_known_author(tx, tweets)
    disputed = (pl.col("author_id") != pl.col("known_author_id")).fill_null(False)
    conflicts = tweets.filter(disputed).select(CONFLICTS.names())
    tweets = tweets.filter(~disputed).drop("known_author_id")
    if tweets.is_empty():
        return conflicts

    # Deleting a user deletes their tweets, also those whose authorship arrives afterwards.
    if dead := tx.deleted("user", tweets["author_id"].drop_nulls()):
        orphans = tweets.filter(pl.col("author_id").is_in(list(dead)))
        delete(tx, orphans.select("id", kind=pl.lit("record"), user_id="author_id"), most=None)

    write_nodes(tx, "Tweet", tweets.with_columns(type=_type()))
    write_edges(tx, "POSTED", tweets.select(src="author_id", dst="id").drop_nulls())
    for column, (structure, action) in _TARGETS.items():
        rows = tweets.drop_nulls(column)
        write_edges(tx, structure, rows.select(src="id", dst=column))
        acted = rows.select(src="author_id", dst=column, record="id", at="created_at")
        write_edges(tx, action, acted.drop_nulls("src"))
    return conflicts


def _with_known_author(tx: Transaction, tweets: pl.DataFrame) -> pl.DataFrame:
    query = """
        UNWIND $ids AS id MATCH (u)-[:POSTED]->(:Tweet {id: id}) RETURN collect(id), collect(u.id)
    """
    ids, authors = tx.one(query, ids=tweets["id"].unique().to_list())
    stored = pl.col("id").replace_strict(
        dict(zip(ids, authors, strict=True)), default=None, return_dtype=pl.String
    )
    first = pl.col("author_id").drop_nulls().first().over("id")
    return tweets.with_columns(known_author_id=pl.coalesce(stored, first))


def _type() -> pl.Expr:
    """A stub has no type: nothing says yet that it is not a reply."""
    has_content = pl.any_horizontal(pl.col("collected", "text", "created_at").is_not_null())
    return pl.coalesce(
        "type",
        pl.when(pl.col("reply_to_id").is_not_null())
        .then(pl.lit("reply"))
        .when(pl.col("quote_of_id").is_not_null())
        .then(pl.lit("quote"))
        .when(has_content)
        .then(pl.lit("post")),
    )
