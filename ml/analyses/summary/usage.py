"""What tweets are like and about (Alhosseini 2023, 4.2.3; Gilabert 2020, 4.3.1)."""

from typing import cast

import numpy as np
import polars as pl

from graph.core.schema import HOUR
from ml.analyses.summary.frames import TOP, Frames, tally
from ml.analyses.summary.results import ClientUsage, Lifetimes, Rankings, Usage

# Two weeks by the hour, which shows the peaks at whole days.
LIFETIME_HOURS = 14 * 24
_SUMS = {"hits": pl.sum("hit"), "context": pl.sum("context"), "engagements": pl.sum("engagements")}


def rankings(frames: Frames) -> Rankings:
    """The commonest values of each trait, with their tweets and the engagements that these got."""
    tweets = frames.tweets.select("hit", "context", "engagements")
    nodes = frames.tables.nodes

    def top(edges: pl.DataFrame, names: pl.Series) -> list[Usage]:
        rows = tweets[edges["src"]].with_columns(edges["dst"]).group_by("dst").agg(**_SUMS)
        return _ranked(rows.select(pl.lit(names).gather("dst").alias("name"), *_SUMS))

    # Two links to one site are one use of its domain.
    links = frames.edges("LINKS_TO")
    domains = links.select("src", name=nodes["Link"]["domain"].gather(links["dst"]))
    domains = domains.drop_nulls().unique()
    known = frames.tweets.select(*tweets.columns, "type", "lang", "client")
    known = known.filter(pl.col("hit") | pl.col("context"))
    return {
        "types": _ranked(known.group_by(name="type").agg(**_SUMS)),
        "languages": _ranked(known.group_by(name="lang").agg(**_SUMS)),
        "clients": _clients(known, frames.tables.retweet_clients),
        "content": _content(frames),
        "hashtags": top(frames.edges("TAGGED"), nodes["Hashtag"]["key"]),
        "links": top(links, nodes["Link"]["key"]),
        "domains": _ranked(tweets[domains["src"]].group_by(domains["name"]).agg(**_SUMS)),
    }


def lifetimes(frames: Frames) -> dict[str, Lifetimes]:
    """From the first to the last dated tweet of each hashtag, and of each link."""
    posted = frames.tweets["created_at"]
    return {
        title: _lifetimes(frames.edges(edge).select("dst", at=pl.lit(posted).gather("src")))
        for title, edge in (("hashtags", "TAGGED"), ("links", "LINKS_TO"))
    }


def _lifetimes(uses: pl.DataFrame) -> Lifetimes:
    at = pl.col("at")
    lives = uses.drop_nulls().group_by("dst").agg(pl.len(), life=at.max() - at.min())
    life = lives.filter(pl.col("len") > 1)["life"].to_numpy()
    by_hour = np.bincount(life[life < LIFETIME_HOURS * HOUR] // HOUR)
    return {
        "count": lives.height,
        "used_once": lives.height - len(life),
        "median_hours": float(np.median(life)) / HOUR if len(life) else None,
        "max_hours": int(life.max()) / HOUR if len(life) else None,
        "by_hour": by_hour.tolist(),
        "longer": len(life) - int(by_hour.sum()),
    }


def _clients(tweets: pl.DataFrame, retweets: pl.DataFrame) -> list[ClientUsage]:
    """The clients by the hits and retweets that they sent."""
    sent = retweets.group_by(name="client").agg(retweets=pl.len())
    rows = tweets.group_by(name="client").agg(**_SUMS)
    rows = rows.join(sent, on="name", how="full", coalesce=True).fill_null(0)
    return cast(list[ClientUsage], _ranked(rows, pl.col("hits") + pl.col("retweets")))


def _content(frames: Frames) -> list[Usage]:
    tweets, edges = frames.tweets, {"hashtag": "TAGGED", "link": "LINKS_TO", "mention": "MENTIONS"}
    traits = {name: tweets[f"{name}_count"] for name in ("photo", "video", "gif")} | {
        name: tally(frames.edges(edge)["src"], tweets.height) for name, edge in edges.items()
    }
    summed = tweets.select("hit", "context", "engagements")
    rows = (summed.filter(n > 0).select(name=pl.lit(name), **_SUMS) for name, n in traits.items())
    return _ranked(pl.concat(rows).filter(pl.col("hits") + pl.col("context") > 0))


def _ranked(rows: pl.DataFrame, *first: pl.Expr) -> list[Usage]:
    counts: list[pl.Expr | str] = [*first, *_SUMS]
    order = rows.lazy().sort(
        *counts, "name", descending=[True] * len(counts) + [False], nulls_last=True
    )
    return cast(list[Usage], order.head(TOP).collect().to_dicts())
