"""Candidate retrieval: the few hundred tweets that are worth scoring for a user."""

import numpy as np

from graph.snapshot.arrays import POSTED, SHOWN, Arrays, Index
from ml.link.features.search import latest_rows

# From each source.
EACH = 250
FANOUT = 50
RECENT_EVENTS = 20_000


class Retriever:
    """Finds candidates in the graph as it stood at `at`. Users and tweets go by their numbers."""

    def __init__(self, arrays: Arrays, at: int) -> None:
        self.events, self.follows = arrays.events, arrays.follows
        self.cut, self.follow_cut = (
            int(np.searchsorted(t.at, at)) for t in (self.events, self.follows)
        )

    def tweets_for(self, user: int) -> np.ndarray:
        """What like-minded and followed users acted on, and what is busy or new."""
        reader = np.array([user])
        peers = _commonest(self._engagers(self._tweets(reader, FANOUT)))
        followed = self.follows.dst[_latest(self.follows.of_src, reader, self.follow_cut, EACH)]
        recent = self._recent()
        sources = (
            self._tweets(peers, 10),
            self._tweets(followed, 5),
            self.events.tweet[recent],
            self.events.tweet[recent[self.events.kind[recent] == POSTED][-EACH:]],
        )
        done = self._tweets(reader, len(self.events.at))
        return _merged(sources, done)

    def _tweets(self, users: np.ndarray, most: int) -> np.ndarray:
        return self.events.tweet[_latest(self.events.of_user, users, self.cut, most)]

    def _engagers(self, tweets: np.ndarray) -> np.ndarray:
        return self.events.user[_latest(self.events.of_tweet, tweets, self.cut, FANOUT)]

    def _recent(self) -> np.ndarray:
        rows = np.arange(max(self.cut - RECENT_EVENTS, 0), self.cut)
        return rows[self.events.kind[rows] != SHOWN]


def _latest(index: Index, nodes: np.ndarray, cut: int, most: int) -> np.ndarray:
    return latest_rows(index, nodes.astype(np.int64), np.full(len(nodes), cut), most)[0]


def _commonest(nodes: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(nodes, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:EACH]]


def _merged(sources: tuple[np.ndarray, ...], excluded: np.ndarray) -> np.ndarray:
    return np.unique(np.concatenate([_commonest(s[~np.isin(s, excluded)]) for s in sources]))
