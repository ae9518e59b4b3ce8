"""Candidate retrieval: the few hundred tweets or users that are worth scoring."""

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
        self.arrays, self.events, self.follows = arrays, arrays.events, arrays.follows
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

    def audience_for(self, tweet: int, author: int) -> np.ndarray:
        """The author's followers and past audience, people like its own, and busy users."""
        writer = np.array([author])
        own = _latest(self.events.of_user, writer, self.cut, 10 * FANOUT)
        posts = self.events.tweet[own[self.events.kind[own] == POSTED][:FANOUT]]
        so_far = self._engagers(np.array([tweet]), len(self.events.at))
        sources = (
            self.follows.src[_latest(self.follows.of_dst, writer, self.follow_cut, EACH)],
            self._engagers(posts),
            self._engagers(_commonest(self._tweets(so_far[:EACH], 10))),
            self.events.user[self._recent()],
        )
        nobody = len(self.arrays.user_created_at) - 1
        return _merged(sources, np.append(so_far, [author, nobody]))

    def _tweets(self, users: np.ndarray, most: int) -> np.ndarray:
        return self.events.tweet[_latest(self.events.of_user, users, self.cut, most)]

    def _engagers(self, tweets: np.ndarray, most: int = FANOUT) -> np.ndarray:
        return self.events.user[_latest(self.events.of_tweet, tweets, self.cut, most)]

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
