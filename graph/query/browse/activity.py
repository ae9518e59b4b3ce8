"""What a user did, and when."""

from typing import Annotated, TypedDict

import numpy as np
import polars as pl
from pydantic import Field

from graph.core.schema import HOUR
from graph.ingest.batch import ACTIONS
from graph.query.browse import cards
from graph.query.browse.timeline import Timeline, timeline
from graph.snapshot.arrays import POSTED, gathered
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut

# 1 January 1970 was a Thursday.
_HOURS_SINCE_MONDAY = 72


class UserEngagement(cards.DatedAction):
    tweet: cards.TweetCard


class Activity(TypedDict):
    timeline: Timeline
    week: Annotated[
        list[list[int]], Field(description="Actions by weekday, from Monday, and UTC hour.")
    ]
    hashtags: dict[str, int]
    tweets: list[cards.TweetCard]
    engagements: list[UserEngagement]


def activity(snapshot: Snapshot, user_id: str, limit: int, cut: Cut) -> Activity:
    """When a user was active in a cut, with `limit` of their hashtags, tweets and actions."""
    user = cards.row_of(snapshot, "User", user_id)
    events, content = snapshot.arrays.events, snapshot.arrays.content
    rows = events.of_user.of(user)
    own = pl.DataFrame({"row": rows, "at": events.at[rows], "tweet": events.tweet[rows]})
    rows = cut.apply(own, tweets=["tweet"])["row"].to_numpy()
    at, kind = events.at[rows], events.kind[rows]
    posts = np.flatnonzero(content.author == user)
    written = pl.DataFrame({"tweet": posts, "at": content.created_at[posts]})
    posts = cut.apply(written, tweets=["tweet"])["tweet"].to_numpy()
    newest = posts[np.argsort(content.created_at[posts], kind="stable")[::-1][:limit]]

    engagements = cut.apply(cards.engagements(snapshot, pl.col("src") == user), tweets=["dst"])
    latest = engagements.sort("at", "dst", "action", descending=True).head(limit)
    engaged = zip(cards.dated_actions(latest), cards.tweets(snapshot, latest["dst"]), strict=True)
    tags, uses = np.unique(gathered(content.hashtags, posts)[1], return_counts=True)
    top = np.argsort(-uses, kind="stable")[:limit]
    names = snapshot.tables.nodes["Hashtag"]["key"].gather(tags[top])
    # A reply or a quote is both an engagement and a tweet of the user's own; it counts once.
    original = content.facts[events.tweet[rows], :2].sum(axis=1) != 1
    times = {"post": at[(kind == POSTED) & original]} | {
        action: at[kind == code] for code, action in enumerate(ACTIONS)
    }
    hours = (np.concatenate(list(times.values())) // HOUR + _HOURS_SINCE_MONDAY) % (7 * 24)
    return {
        "timeline": timeline(times),
        "week": np.bincount(hours, minlength=7 * 24).reshape(7, 24).tolist(),
        "hashtags": dict(zip(names, uses[top].tolist(), strict=True)),
        "tweets": cards.tweets(snapshot, newest),
        "engagements": [{**action, "tweet": tweet} for action, tweet in engaged],
    }
