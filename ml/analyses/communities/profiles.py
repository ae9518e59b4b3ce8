"""What sets each community apart: its terms, hashtags, domains, posts, activity and ties."""

import json

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.query.browse.timeline import timeline
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from graph.snapshot.user_graph import Network, shares
lazy from graph.text.terms import PostTerms, keyness

# Only the largest communities are described in words, each from a sample of its posts.
DESCRIBED, SAMPLE = 100, 2000
TERMS, ENTITIES, TYPICAL = 12, 6, 5


def profiles(snapshot: Snapshot, cut: Cut, network: Network, users: pl.DataFrame) -> pl.DataFrame:
    """A row for each community, in order of number. `users` is the frame of `measure`."""
    members = pl.DataFrame(
        {"user": network.users.astype(np.int32), "community": users["community"]}
    )
    acts = shares(snapshot, cut).join(members, on="user")
    is_retweet = pl.col("is_retweet")
    posts = _posts(acts).filter(pl.col("community") < DESCRIBED)
    edges, nodes = snapshot.tables.edges, snapshot.tables.nodes
    tags, links = edges["TAGGED"], edges["LINKS_TO"]
    parts = (
        acts.group_by("community").agg(posts=(~is_retweet).sum(), retweets=is_retweet.sum()),
        _ties(network, users["community"]),
        _timelines(acts.filter(pl.col("community") < DESCRIBED, pl.col("at") != UNDATED)),
        _texts(snapshot, posts),
        _distinctive(posts, tags["src"], nodes["Hashtag"]["key"][tags["dst"]].alias("hashtags")),
        _distinctive(posts, links["src"], nodes["Link"]["domain"][links["dst"]].alias("domains")),
    )
    rows = users.group_by("community").agg(pl.sum("pagerank"), users=pl.len())
    for part in parts:
        rows = rows.join(part, on="community", how="left")
    return rows.with_columns(pl.col("posts", "retweets").fill_null(0)).sort("community")


def _posts(acts: pl.DataFrame) -> pl.DataFrame:
    """Each `tweet` with the `community` that shared it most; of several, its author's."""
    counts = acts.group_by("tweet", "community").agg(shares=pl.len(), other=pl.min("is_retweet"))
    best = counts.sort("tweet", -pl.col("shares").cast(pl.Int64), "other", "community")
    return best.unique("tweet", keep="first", maintain_order=True).select("tweet", "community")


def _ties(network: Network, community: pl.Series) -> pl.DataFrame:
    """Each community's weight `inside` and `outside`, and its `ties`, heaviest first."""
    src, dst = (community.gather(network.edges[end]) for end in ("src", "dst"))
    edges = network.edges.select("weight", community=src, other=dst)
    weight, is_across = pl.col("weight"), pl.col("community") != pl.col("other")
    backwards = edges.filter(is_across).select("weight", community="other", other="community")
    pairs = pl.concat([edges, backwards]).group_by("community", "other").agg(weight.sum())
    return (
        pairs.sort(-weight, "other")
        .group_by("community")
        .agg(
            inside=weight.filter(~is_across).sum(),
            outside=weight.filter(is_across).sum(),
            ties=pl.struct(weight, community="other").filter(is_across),
        )
    )


def _timelines(acts: pl.DataFrame) -> pl.DataFrame:
    """Each community's posts and retweets over time, as the JSON of a `Timeline`."""
    rows = []
    for (community,), own in acts.group_by("community"):
        posts, retweets = (own.filter(is_retweet=flag)["at"].to_numpy() for flag in (False, True))
        rows.append((community, json.dumps(timeline({"post": posts, "retweet": retweets}))))
    return pl.DataFrame(rows, {"community": int, "timeline": str}, orient="row")


def _texts(snapshot: Snapshot, posts: pl.DataFrame) -> pl.DataFrame:
    """Each community's distinctive `terms`, and the `tweet_ids` of its most typical posts."""
    posts = posts.filter(snapshot.tables.nodes["Tweet"]["text"].is_not_null()[posts["tweet"]])
    sample = posts.filter(pl.int_range(pl.len()).shuffle(seed=0).over("community") < SAMPLE)
    tweets, community = sample["tweet"].to_numpy(), sample["community"].to_numpy()
    terms, rows = PostTerms.of(snapshot, tweets), []
    for number in np.unique(community):
        own = community == number
        typical = snapshot.tweet_ids[tweets[terms.typical(own, TYPICAL)]]
        rows.append((number, terms.distinctive(own, TERMS), typical.to_list()))
    texts = pl.List(pl.String)
    return pl.DataFrame(rows, {"community": int, "terms": texts, "tweet_ids": texts}, orient="row")


def _distinctive(posts: pl.DataFrame, tweets: pl.Series, items: pl.Series) -> pl.DataFrame:
    """For each community, those of the `tweets`' `items` that most set its posts apart.

    An item must be in two of its posts, and in a larger share of them than of the others'.
    """
    uses = pl.DataFrame({"tweet": tweets, "item": items}).drop_nulls().unique()
    counts = uses.join(posts, on="tweet").group_by("community", "item").len("inside")
    counts = counts.with_columns(outside=pl.sum("inside").over("item") - pl.col("inside"))
    sizes, rows = np.bincount(posts["community"]), []
    for (number,), own in counts.filter(pl.col("inside") > 1).group_by("community"):
        size = int(sizes[number])
        scores = keyness(
            own["inside"].to_numpy(), size, own["outside"].to_numpy(), len(posts) - size
        )
        best = own.with_columns(score=scores).filter(pl.col("score") >= 0)
        best = best.sort(-pl.col("score"), -pl.col("inside").cast(pl.Int64), "item")
        rows.append((number, best["item"].head(ENTITIES).to_list()))
    return pl.DataFrame(rows, {"community": int, items.name: pl.List(pl.String)}, orient="row")
