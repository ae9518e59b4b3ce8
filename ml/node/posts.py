"""What a post is like and how it was received, as numbers. An absent value is NaN."""

import numpy as np

from graph.core.schema import ACTION_EDGES, DAY, HOUR, UNDATED
from graph.ingest.fields import HISTORY
from graph.snapshot.arrays import FACTS
from graph.snapshot.files import Snapshot
from ml.core.wording import PLURALS

SIZES = {
    "text_length": "characters",
    "hashtag_count": "hashtags",
    "link_count": "links",
    "mention_count": "mentions",
    "media_count": "pictures and videos",
}
_FACTS = {"is_reply": "a reply", "is_quote": "a quote"} | SIZES
RECEIVED = {f"received_{action}": f"{words} in the graph" for action, words in PLURALS.items()}
WORDS = {
    **_FACTS,
    **{name: f"public {name.replace('_', ' ')}" for name in HISTORY["Tweet"]},
    **RECEIVED,
    "hour": "time of posting, in UTC",
}


def column(snapshot: Snapshot, tweets: np.ndarray, name: str) -> np.ndarray:
    """One of WORDS for these tweets."""
    content, history = snapshot.arrays.content, snapshot.arrays.tweet_counts
    if name in _FACTS:
        return content.facts[tweets, FACTS.index(name)]
    if name == "hour":
        created = content.created_at[tweets]
        return np.where(created == UNDATED, np.nan, created % DAY / HOUR)
    if name in HISTORY["Tweet"]:
        last, values = history.start[tweets + 1] - 1, np.full(len(tweets), np.nan)
        counted = last >= history.start[tweets]
        values[counted] = history.values[last[counted], HISTORY["Tweet"].index(name)]
        return values
    engaged = snapshot.tables.edges[ACTION_EDGES[name.removeprefix("received_")]]["dst"]
    return np.bincount(engaged, minlength=len(content.author))[tweets]
