"""Notice that a load is of another study, which uses the graph's tweet ids for other tweets."""

import polars as pl

from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.lookups import collect
from graph.ingest.batch import FILE, Batch

# All tweets are looked up only if one of this many has another author.
SAMPLE = 5_000
# This many disputed tweets are no accident, and neither are a FEW if they are a quarter of all.
MANY, FEW = 20, 3


class OtherStudy(Problem):
    """Most of the load's known tweets have other authors than in the graph."""


def require_same_study(db: Database, batch: Batch, names: list[str]) -> None:
    """Raise OtherStudy if the batch is another study's. `names` has each FILE's name."""
    # An author who is known only by handle may be anyone.
    tweets = batch.table("tweets").filter(~pl.col("author_id").str.starts_with("@"))
    if tweets.is_empty():
        return
    tweets = tweets.select("id", "author_id", FILE).unique(["id", FILE], maintain_order=True)
    is_disputed = pl.col("author_id") != pl.col("known")
    sample = tweets["id"].gather_every(tweets.height // SAMPLE + 1).implode()
    if _known(db, tweets.filter(pl.col("id").is_in(sample))).filter(is_disputed).is_empty():
        return
    for (file,), known in _known(db, tweets).group_by(FILE, maintain_order=True):
        disputed, total = known.filter(is_disputed), (tweets[FILE] == file).sum()
        if disputed.height > known.height / 2 and disputed.height >= min(MANY, max(FEW, total / 4)):
            id, author, other = disputed.select("id", "author_id", "known").row(0)
            raise OtherStudy(
                f"{names[file]} seems to be of another study: {disputed.height:,} of its "
                f"{known.height:,} known tweets have another author here ({id[:60]} is by "
                f"{author[:60]}, not {other[:60]}), so nothing was loaded; to keep two studies "
                "apart, load this one with --study NAME."
            )


def _known(db: Database, tweets: pl.DataFrame) -> pl.DataFrame:
    """The tweets that the graph or an earlier file has, with that one's author as `known`."""
    query = """
        UNWIND $keys AS id MATCH (t:Tweet {id: id}) WITH id, t SKIP 0 MATCH (u)-[:POSTED]->(t)
        WHERE NOT u.id STARTS WITH '@' RETURN collect([id, u.id])
    """
    authors = dict(collect(db, query, tweets["id"].unique().sort().to_list()))
    stored = pl.col("id").replace_strict(authors, default=None, return_dtype=pl.String)
    earlier = pl.when(~pl.col("id").is_first_distinct()).then(
        pl.col("author_id").first().over("id")
    )
    return tweets.with_columns(known=pl.coalesce(stored, earlier)).drop_nulls("known")
