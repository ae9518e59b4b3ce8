"""The few hundred users who are worth scoring for a tweet or a draft."""

import numpy as np

from graph.snapshot.arrays import Arrays
from ml.link.audience import habits
from ml.link.audience.walks import SIGNS, walk
from ml.link.pairs import Drafts, Pairs

# On validation data, a longer one brings no more true answers into the first 100.
SIZE = 500
# A sign ranks this many users.
EACH = 400
_RECIPROCALS = 1 / (np.arange(EACH) + 30)
NAMES = (
    "sign_all_rank",
    *(f"sign_{sign}_{form}" for form in ("sum", "rank", "share") for sign in SIGNS),
    *habits.NAMES,
)


class Shortlist:
    """`users` who have not engaged before `at`, best first by all signs' reciprocal ranks.

    With `drafts`, `tweet` indexes those.
    """

    def __init__(self, arrays: Arrays, tweet: int, at: int, drafts: Drafts | None = None) -> None:
        self.arrays, self.tweet, self.at, self.drafts = arrays, tweet, at, drafts
        self.content, events = drafts.content if drafts else arrays.content, arrays.events
        self.node = len(arrays.content.author) - 1 if drafts else int(tweet)
        self.author, nobody = int(self.content.author[tweet]), len(arrays.user_created_at) - 1
        hashtags = self.content.hashtags.of(tweet)
        self.related, reached = walk(arrays, self.node, self.author, hashtags, at)

        so_far = events.of_tweet.of(self.node)
        so_far = events.user[so_far[so_far < np.searchsorted(events.at, at)]]
        reached.values[reached.row[np.append(so_far, [self.author, nobody])]] = 0
        signs = reached.values[: reached.size[0]].T.copy()
        ranks, fused = np.full(signs.shape, EACH, np.int16), np.zeros(signs.shape[1])
        for sign, rank in zip(signs, ranks, strict=True):
            best = _best(sign, EACH)
            rank[best] = np.arange(len(best))
            fused[best] += _RECIPROCALS[: len(best)]
        best = _best(fused, SIZE)
        shares = signs[:, best] / (signs.sum(axis=1, keepdims=True) + 1e-9)
        self.users = reached.nodes[best]
        self.signs = np.vstack([signs[:, best], ranks[:, best], shares]).T

    def sign(self, name: str) -> np.ndarray:
        """One of SIGNS for each of `users`."""
        return self.signs[:, SIGNS.index(name)]

    def pairs(self, places: np.ndarray) -> Pairs:
        """The users at these places, each with the tweet."""
        users = self.users[places]
        return Pairs(
            users, np.full_like(users, self.tweet), np.full(len(users), self.at), self.drafts
        )

    def described(self, places: np.ndarray | None = None) -> Pairs:
        """`pairs` that carry NAMES, by default of all users."""
        places = np.arange(len(self.users)) if places is None else places
        pairs, values = self.pairs(places), np.zeros((len(places), len(habits.NAMES)), np.float32)
        created, language = self.content.created_at[self.tweet], self.content.language[self.tweet]
        tweet = self.node, self.author, int(created), int(language)
        habits.fill(self.arrays, pairs.user, *tweet, self.at, self.related, values)
        values = np.hstack([places[:, None], self.signs[places], values], dtype=np.float32)
        return pairs.with_features(NAMES, values)


def _best(values: np.ndarray, most: int) -> np.ndarray:
    """The places of the `most` greatest positive values, greatest first."""
    places = np.flatnonzero(values > 0)
    if len(places) > most:
        places = places[values[places] >= np.partition(values[places], -most)[-most]]
    return places[np.argsort(-values[places], kind="stable")[:most]]
