"""Where a real engagement stands among all candidates, in recommendations and in audiences."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.link.audience.ranker import AudienceRanker
from ml.link.audience.shortlist import Shortlist
from ml.link.examples import thinned
from ml.link.model import PairModel
from ml.link.pairs import Pairs
from ml.link.retrieval import Retriever

VALIDATION_QUERIES, TEST_QUERIES = 400, 400
# The signs of a shortlist that are reported as rankers of their own.
HEURISTICS = {
    "recently-active": "active_lately",
    "author-audience": "author_audience",
    "walk": "walk",
}


class WholeLists:
    """At most `size` of the dated `engagements` whose reader has an earlier event, as queries.

    A rank is infinite where the shortlist missed the answer.
    """

    def __init__(self, snapshot: Snapshot, engagements: pl.DataFrame, size: int, seed: int) -> None:
        events, rows = snapshot.arrays.events, engagements
        first = events.at[events.of_user.items[events.of_user.start[rows["user"].to_numpy()]]]
        rows = thinned(rows.filter(first < rows["at"].to_numpy()), size, seed)
        self.snapshot, self.queries = snapshot, rows.select("user", "tweet", "at").rows()
        self.taken = rows.select(pl.col(ACTIONS).fill_null(False)).to_numpy()

    def __len__(self) -> int:
        return len(self.queries)

    def recommendation_ranks(self, model: PairModel, *, validating: bool = False) -> np.ndarray:
        """[queries]: the rank of the engaged tweet, by the scores of the actions taken."""
        ranks = np.full(len(self.queries), np.inf)
        if self._tweets:
            pairs = Pairs.joined(list(self._tweets.values()))
            ends = np.cumsum([len(listed) for listed in self._tweets.values()])
            scores = np.split(model.predict(self.snapshot, pairs, validating=validating), ends[:-1])
            for (query, listed), part in zip(self._tweets.items(), scores, strict=True):
                engaged = listed.tweet == self.queries[query][1]
                ranks[query] = _rank(np.nansum(part * self.taken[query], axis=1), engaged)
        return ranks

    def audience_ranks(self, ranker: AudienceRanker) -> dict[str, np.ndarray]:
        """[queries]: the rank of the engager, for the `learned` ranker and each of HEURISTICS."""
        ranks = {name: np.full(len(self.queries), np.inf) for name in ("learned", *HEURISTICS)}
        for query, shortlist, engaged in self._audiences():
            scores = ranker.predict(self.snapshot, shortlist.described())
            ranks["learned"][query] = _rank(np.nansum(scores * self.taken[query], axis=1), engaged)
            for name, sign in HEURISTICS.items():
                ranks[name][query] = _rank(shortlist.sign(sign), engaged)
        return ranks

    @cached_property
    def _tweets(self) -> dict[int, Pairs]:
        """The shortlist of each query that has the engaged tweet on it."""
        shortlists = {}
        for query, (user, tweet, at) in enumerate(self.queries):
            tweets = Retriever(self.snapshot.arrays, at).tweets_for(user)
            if tweet in tweets:
                shortlists[query] = Pairs(
                    np.full_like(tweets, user), tweets, np.full(len(tweets), at)
                )
        return shortlists

    def _audiences(self) -> Iterator[tuple[int, Shortlist, np.ndarray]]:
        for query, (user, tweet, at) in enumerate(self.queries):
            shortlist = Shortlist(self.snapshot.arrays, tweet, at)
            if (engaged := shortlist.users == user).any():
                yield query, shortlist, engaged


def figures(ranks: np.ndarray) -> dict[str, float]:
    """Hits, MRR, and the share of queries whose answer was on the shortlist."""
    terms = {"hits@10": ranks <= 10, "hits@100": ranks <= 100, "mrr": 1 / ranks}
    return {name: float(term.mean()) for name, term in (terms | {"recall": ranks < np.inf}).items()}


def _rank(scores: np.ndarray, engaged: np.ndarray) -> float:
    """1 + the candidates that score higher than the `engaged` one + half those that tie."""
    own, others = scores[engaged], scores[~engaged]
    return float(1 + (others > own).sum() + (others == own).sum() / 2)
