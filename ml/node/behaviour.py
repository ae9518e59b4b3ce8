"""What accounts do in the graph: how much, with whom, what they write and when."""

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES
from graph.snapshot.arrays import FACTS
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.analyses.anomalies.timing import timing
from ml.node.posts import SIZES
from ml.node.ties import ties

_TIES = {
    "follows": "accounts followed",
    "followed_by": "followers",
    "retweets": "retweets and quotes",
    "retweeted_by": "times retweeted",
    "replies_to": "replies",
    "answered_by": "replies received",
    "mentions": "mentions made",
    "mentioned_by": "times mentioned",
}
_PER_POST = SIZES | {"is_reply": "replies"}
_TIMING = {
    "median_gap": "usual pause between actions",
    "burstiness": "rhythm of its actions, from -1 for even to 1 for bursts",
    "clockwork": "share of evenly spaced actions",
    "no_sleep": "share of its average activity kept up in its 6 quietest hours",
}
WORDS = {
    **{f"graph_{name}": f"{words} in the graph" for name, words in _TIES.items()},
    "graph_posts": "posts in the graph",
    "graph_likes": "likes in the graph",
    "graph_ties": "follows, retweets, replies and mentions in the graph",
    "mutual_share": "share of its follows that are returned",
    "retweet_share": "share of retweets in what it does",
    "retweet_variety": "different authors per retweet",
    "text_variety": "share of its posts that differ",
    "clients": "apps that it posts with",
    **{f"post_{name}": f"{words} per post" for name, words in _PER_POST.items()},
    **_TIMING,
}
_timing = once_a_snapshot(timing)


@once_a_snapshot
def column(snapshot: Snapshot, name: str, /) -> np.ndarray:
    """One of WORDS for every user. Each is made only if a model asks."""
    if name in _TIMING:
        return getattr(_timing(snapshot), name)
    size, author = len(snapshot.user_ids) + 1, snapshot.arrays.content.author

    def count(users: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(users, weights, size)

    def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.divide(part, whole, out=np.full(size, np.nan), where=whole > 0)

    def distinct(rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """For each `user`, the number of their different rows and of all their rows."""
        return count(rows.unique()["user"].to_numpy()), count(rows["user"].to_numpy())

    def pairs(relation: str) -> pl.Series:
        users, others = ties(snapshot)[relation]
        return pl.Series(users.astype(np.int64) << 32 | others)

    match name:
        case "graph_posts":
            return count(author)
        case "graph_likes":
            return count(snapshot.tables.edges[ACTION_EDGES["like"]]["src"].to_numpy())
        case "graph_ties":
            return np.sum([count(users) for users, _ in ties(snapshot).values()], axis=0)
        case "mutual_share":
            users, returned = ties(snapshot)["follows"][0], pairs("followed_by").implode()
            return share(count(users, pairs("follows").is_in(returned).to_numpy()), count(users))
        case "retweet_share":
            retweets = column(snapshot, "graph_retweets")
            return share(retweets, retweets + column(snapshot, "graph_posts"))
        case "retweet_variety":
            authors = count(pairs("retweets").unique().to_numpy() >> 32)
            return share(authors, column(snapshot, "graph_retweets"))
        case "text_variety":
            texts = snapshot.tables.nodes["Tweet"].select("text", user=author[:-1])
            return share(*distinct(texts.drop_nulls()))
        case "clients":
            kinds, posts = distinct(snapshot.clients().select("client", "user"))
            return np.where(posts > 0, kinds, np.nan)
    kind, _, what = name.partition("_")
    if kind == "graph":
        return count(ties(snapshot)[what][0])
    values = snapshot.arrays.content.facts[:, FACTS.index(what)]
    return share(count(author, np.nan_to_num(values)), count(author, ~np.isnan(values)))
