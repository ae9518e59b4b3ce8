"""Simulated posts whose counts depend on their author, one word, and luck."""

import numpy as np
import polars as pl

from graph.core.schema import HOUR
from graph.ingest.batch import TIME
from tests.graphs import ms

START, STEP, POSTS = ms(0), HOUR // 2, 400
END = START + POSTS * STEP
HALF_LIFE = 3 * HOUR
# Few trees and epochs.
QUICK = {"rounds": 30, "epochs": 3}


def world(seed=0):
    """The tables `tweets` and `engagements` (retweets), with times in epoch milliseconds."""
    random = np.random.default_rng(seed)
    author, is_news = random.integers(10, size=POSTS), random.random(POSTS) < 0.3
    sizes = random.poisson(np.exp(0.5 + author / 5 + is_news + random.normal(0, 0.5, POSTS)))
    created = START + np.arange(POSTS) * STEP
    post = np.repeat(np.arange(POSTS), sizes)
    share = random.uniform(0, 0.95, len(post))
    tweets = pl.DataFrame(
        {
            "id": [f"t{n}" for n in range(POSTS)],
            "author_id": [f"a{n}" for n in author],
            "created_at": created,
            "text": np.where(is_news, "big news today", "big nap  today"),
        }
    )
    engagements = pl.DataFrame(
        {
            "user_id": [f"u{n}" for size in sizes for n in random.choice(900, size, False)],
            "tweet_id": tweets["id"][post],
            "action": "retweet",
            "at": created[post] + (HALF_LIFE * share / (1 - share)).astype(int) + 1,
        }
    )
    return {"tweets": tweets, "engagements": engagements}


def scraped(tables, at=None):
    """The posts alone, with their retweets until `at` as likes. Without `at`, all, and undated."""
    seen = tables["engagements"].filter(pl.col("at") <= (at or 2**62))
    counts = seen.group_by(id="tweet_id").agg(like_count=pl.len().cast(pl.Int64))
    tweets = tables["tweets"].join(counts, on="id", how="left", maintain_order="left").fill_null(0)
    tweets = tweets.filter(pl.col("created_at") <= (at or END))
    return {"tweets": tweets.with_columns(observed_at=pl.lit(at, pl.Int64))}


def before(tables, time):
    """Without the posts and engagements from `time` on."""
    return {
        name: rows.filter(pl.col("at" if "at" in rows.columns else "created_at") < time)
        for name, rows in tables.items()
    }


def timed(tables):
    """As a `Batch` takes them."""
    times = pl.col("^(at|.*_at)$").cast(TIME)
    return {name: rows.with_columns(times) for name, rows in tables.items()}
