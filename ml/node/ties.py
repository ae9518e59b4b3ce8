"""Who is tied to whom: follows, and an account's retweets of, replies to and mentions of others."""

import numpy as np
import polars as pl

from graph.snapshot.arrays import index
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot

# An account counts with its latest ties of each relation, which bounds the cost of a hub.
LATEST = 100
# Each kind of tie, outwards and inwards, with the words for the accounts at its other end.
RELATIONS = {
    "follows": "the accounts that it follows",
    "followed_by": "its followers",
    "retweets": "the accounts that it retweets",
    "retweeted_by": "its retweeters",
    "replies_to": "the accounts that it replies to",
    "answered_by": "the accounts that reply to it",
    "mentions": "the accounts that it mentions",
    "mentioned_by": "the accounts that mention it",
}

# int32 [ties] each: the account, and the one at the other end.
Ends = tuple[np.ndarray, np.ndarray]


@once_a_snapshot
def ties(snapshot: Snapshot, /) -> dict[str, Ends]:
    """Every relation's ties, oldest first. One that is repeated is listed each time.

    A tie that was loaded without its posts is repeated by its weight, up to LATEST times.
    """
    edges, content = snapshot.tables.edges, snapshot.arrays.content
    follows, nobody = snapshot.arrays.follows, len(snapshot.user_ids)

    def to_authors(*names: str) -> pl.DataFrame:
        rows = pl.concat(edges[name] for name in names).sort("at", "src", "dst")
        return rows.with_columns(dst=content.author[rows["dst"].to_numpy()])

    def with_loaded(rows: pl.DataFrame, *kinds: str) -> Ends:
        loaded = snapshot.tables.ties.filter(pl.col("kind").is_in(kinds)).sort("at", "src", "dst")
        times = loaded["weight"].round().clip(1, LATEST).cast(pl.Int32).to_numpy()
        loaded = loaded[np.repeat(np.arange(loaded.height), times)]
        rows = pl.concat([rows, loaded], how="diagonal").sort("at", maintain_order=True)
        return rows["src"].to_numpy(), rows["dst"].to_numpy()

    mentions = edges["MENTIONS"]
    mentions = mentions.with_columns(at=content.created_at[mentions["src"].to_numpy()])
    mentions = mentions.sort("at", "src", "dst")
    mentions = mentions.with_columns(src=content.author[mentions["src"].to_numpy()])
    ends = []
    for source, target in (
        (follows.src, follows.dst),
        with_loaded(to_authors("RETWEETED", "QUOTED"), "retweet", "quote"),
        with_loaded(to_authors("REPLIED"), "reply"),
        with_loaded(mentions, "mention"),
    ):
        valid = (source != target) & (source != nobody) & (target != nobody)
        ends += [(source[valid], target[valid]), (target[valid], source[valid])]
    return dict(zip(RELATIONS, ends, strict=True))


def latest(ends: Ends, mask: np.ndarray) -> Ends:
    """The LATEST ties of each account for which `mask` [users] is true."""
    users, others = ends
    rows = np.flatnonzero(mask[users])
    start, _, rows = index(users[rows], rows, len(mask))
    rows = rows[start[users[rows] + 1] - np.arange(len(rows)) <= LATEST]
    return users[rows], others[rows]
