"""A simulated network as a scraper would save it."""

import polars as pl

FIRST_RETWEET_ID = 2_000_000_001


def scraped(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """One table of the posts and retweets in `simulate`'s tables, with posts' public counts."""
    acts = tables["engagements"]
    counts = acts.group_by(id="tweet_id").agg(
        (pl.col("action") == action).sum().alias(f"{action}_count")
        for action in ("like", "retweet")
    )
    posts = tables["tweets"].drop("observed_at").join(counts, on="id", how="left").fill_null(0)
    retweets = acts.filter(action="retweet").select(
        id=(pl.int_range(pl.len()) + FIRST_RETWEET_ID).cast(pl.String),
        author_id="user_id",
        created_at="at",
        retweeted_id="tweet_id",
    )
    handles = tables["users"].select(author_id="id", username="screen_name")
    rows = pl.concat([posts, retweets], how="diagonal").join(handles, on="author_id")
    return rows.sort("created_at", "id")
