"""A tweet's conversation, and how it spread."""

from typing import TypedDict

import numpy as np
import polars as pl

from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.query.browse import cards
from graph.query.browse.timeline import Timeline, timeline
from graph.snapshot.files import Snapshot

MAX_DEPTH = 30


class ThreadReply(cards.TweetCard):
    depth: int


class Thread(TypedDict):
    """The tweets that one answers, oldest first; its replies, in reading order; and its quotes."""

    above: list[cards.TweetCard]
    quoted: list[cards.TweetCard]
    replies: list[ThreadReply]
    quotes: list[cards.TweetCard]
    truncated: bool


class TweetEngagement(cards.DatedAction):
    user: cards.UserCard


class Spread(TypedDict):
    """A tweet's engagements over time. `following_author` counts engagers who follow its author."""

    timeline: Timeline
    undated: int
    engagers: int
    following_author: int
    first: list[TweetEngagement]


def thread(snapshot: Snapshot, tweet_id: str, limit: int) -> Thread:
    """The conversation around a tweet, with its `limit` earliest replies and quotes."""
    tweet = cards.row_of(snapshot, "Tweet", tweet_id)
    replies, quotes = (snapshot.tables.edges[name] for name in ("REPLY_TO", "QUOTE_OF"))
    created_at = snapshot.arrays.content.created_at

    def earliest(edges: pl.DataFrame, parents: list[int]) -> pl.DataFrame:
        # Bad data may hold a loop of replies.
        unseen = edges.filter(pl.col("dst").is_in(parents), ~pl.col("src").is_in(list(seen)))
        unseen = unseen.with_columns(at=created_at[unseen["src"].to_numpy()])
        return unseen.sort("at", "src", "dst").unique("src", keep="first", maintain_order=True)

    chain = [tweet]
    while len(chain) <= MAX_DEPTH:
        parent = replies.filter(src=chain[-1])["dst"].min()
        if not isinstance(parent, int) or parent in chain:
            break
        chain.append(parent)

    seen, level, truncated = set(chain), [tweet], False
    children: dict[int, list[int]] = {}
    quoting = earliest(quotes, [tweet])["src"]
    while level:
        next_level, room = earliest(replies, level), limit - (len(seen) - len(chain))
        truncated |= next_level.height > room
        level = next_level["src"].head(room).to_list()
        seen.update(level)
        for child, above in zip(level, next_level["dst"], strict=False):
            children.setdefault(above, []).append(child)

    ordered, stack = [], [(tweet, 0)]
    while stack:
        ordered.append(top := stack.pop())
        stack += [(child, top[1] + 1) for child in reversed(children.get(top[0], []))]
    below = cards.tweets(snapshot, [row for row, _ in ordered[1:]])
    return {
        "above": cards.tweets(snapshot, chain[:0:-1]),
        "quoted": cards.tweets(snapshot, quotes.filter(src=tweet)["dst"].sort()),
        "replies": [{**c, "depth": d} for c, (_, d) in zip(below, ordered[1:], strict=True)],
        "quotes": cards.tweets(snapshot, quoting.head(limit)),
        "truncated": truncated or len(quoting) > limit,
    }


def spread(snapshot: Snapshot, tweet_id: str, limit: int) -> Spread:
    """How a tweet's engagements came over time, with the `limit` earliest."""
    tweet = cards.row_of(snapshot, "Tweet", tweet_id)
    engagements = cards.engagements(snapshot, pl.col("dst") == tweet)
    dated = engagements.filter(pl.col("at") != UNDATED)
    follows, author = snapshot.arrays.follows, snapshot.arrays.content.author[tweet]
    is_follower = np.zeros(len(snapshot.user_ids), bool)
    is_follower[follows.src[follows.of_dst.of(author)]] = True
    engagers = engagements["src"].unique().to_numpy()

    times = {action: dated.filter(action=action)["at"].to_numpy() for action in ACTIONS}
    order = [pl.col("at") == UNDATED, pl.col("at"), pl.col("src"), pl.col("action")]
    first = engagements.bottom_k(limit, by=order).sort(order)
    earliest = zip(cards.dated_actions(first), cards.users(snapshot, first["src"]), strict=True)
    return {
        "timeline": timeline(times, int(snapshot.arrays.content.created_at[tweet])),
        "undated": engagements.height - dated.height,
        "engagers": len(engagers),
        "following_author": int(is_follower[engagers].sum()),
        "first": [{**action, "user": user} for action, user in earliest],
    }
