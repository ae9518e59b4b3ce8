"""How a hashtag or a link spread: by the posts that have it, and by their retweets."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
import polars as pl

from graph.core.errors import NotFound
from graph.core.schema import UNDATED
from graph.ingest.formats.entities import expand
from graph.query.browse import cards
from graph.query.browse.timeline import Timeline, timeline
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut, Slice
from graph.snapshot.tables import locate
from graph.snapshot.user_graph import shares

ALONGSIDE = 10


class Amplifier(cards.DatedAction):
    """An account's first post or retweet, and the `retweets` that all its posts with it got."""

    user: cards.UserCard
    tweet_id: str
    retweets: int


class Diffusion(TypedDict):
    """`accounts` posted or retweeted it. `alongside` counts the posts' other hashtags."""

    name: str
    posts: int
    retweets: int
    accounts: int
    timeline: Timeline
    amplifiers: list[Amplifier]
    most_retweeted: list[cards.TweetCard]
    alongside: dict[str, int]


def diffusion(snapshot: Snapshot, cut: Cut, label: str, name: str, page: slice) -> Diffusion:
    """The spread within `cut` of a Hashtag or a Link, with a page of amplifiers and of posts."""
    edges, content = snapshot.tables.edges, snapshot.arrays.content
    row = _row_of(snapshot, label, name)
    tweets = edges["TAGGED" if label == "Hashtag" else "LINKS_TO"].filter(dst=row)["src"].to_numpy()
    cut = replace(cut, tweets=tweets if cut.tweets is None else np.intersect1d(tweets, cut.tweets))
    posts, acts = np.flatnonzero(cut.posts(snapshot)), shares(snapshot, cut)
    retweets = acts.filter("is_retweet")
    by_tweet = np.bincount(retweets["tweet"], minlength=len(snapshot.tweet_ids))
    by_author = np.bincount(content.author[retweets["tweet"]], minlength=len(snapshot.user_ids))
    firsts = acts.sort(pl.col("at") == UNDATED, "at", "is_retweet", "user", "tweet")
    firsts = firsts.unique("user", keep="first", maintain_order=True)
    listed = firsts[page].with_columns(
        action=pl.when("is_retweet").then(pl.lit("retweet")).otherwise(pl.lit("post"))
    )
    tags = edges["TAGGED"].filter(pl.col("src").is_in(pl.Series(posts, dtype=pl.Int32).implode()))
    tags = tags.remove(dst=row if label == "Hashtag" else -1).group_by("dst").len()
    tags = tags.sort("len", "dst", descending=[True, False]).head(ALONGSIDE)
    tag_names = snapshot.tables.nodes["Hashtag"]["key"][tags["dst"]]
    shared = np.union1d(posts, retweets["tweet"])
    order = np.lexsort((-cards.reach(snapshot, "Tweet", shared).astype(int), -by_tweet[shared]))
    return {
        "name": snapshot.tables.nodes[label]["key"][row],
        "posts": len(posts),
        "retweets": retweets.height,
        "accounts": firsts.height,
        "timeline": timeline(
            {"post": content.created_at[posts], "retweet": retweets["at"].to_numpy()}
        ),
        "amplifiers": [
            {**act, "user": card, "tweet_id": tweet_id, "retweets": int(count)}
            for act, card, tweet_id, count in zip(
                cards.dated_actions(listed),
                cards.users(snapshot, listed["user"]),
                snapshot.tweet_ids[listed["tweet"]],
                by_author[listed["user"]],
                strict=True,
            )
        ],
        "most_retweeted": cards.tweets(snapshot, shared[order[page]]),
        "alongside": dict(zip(tag_names, tags["len"], strict=True)),
    }


def _row_of(snapshot: Snapshot, label: str, name: str) -> int:
    """Find a name as it is stored, or else as loading would have spelt it."""
    if label == "Hashtag":
        spellings = Slice(hashtags=[name]).hashtags if name.strip("#＃ ") else []
    else:
        spellings = expand(pl.DataFrame({"url": [name], "tweet_id": ""}))["url"].to_list()
    keys = snapshot.tables.nodes[label]["key"]
    for row in locate(keys, pl.Series([name, *spellings])):
        if row < len(keys):
            return int(row)
    raise NotFound(f"No post has the {label.lower()} {name[:200]!r}.")
