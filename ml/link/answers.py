"""Ranked lists: a feed, tweets for a user, and an audience for a tweet or a draft."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np

from graph.core.errors import NotFound, Problem
from graph.core.schema import MINUTE
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml.core.registry import load
from ml.core.results import Card
from ml.link import predictor
from ml.link.audience.shortlist import Shortlist
from ml.link.lookup import find
from ml.link.pairs import pick
from ml.link.predictor import (
    DIGITS,
    Columns,
    as_frame,
    default_times,
    explanations,
    named_users,
    read_drafts,
    records,
    score_columns,
    too_early,
)
from ml.link.results import Ranked, RankedTweets, RankedUsers
from ml.link.retrieval import Retriever

# Without impressions a model learns what is engaged with at the very moment of `at`, and that is
# mostly what has just happened. A list that is to last for hours is made for this much later.
LEAD = 15 * MINUTE
# A model of pairs walks the graph from each user, so it scores only the top of a shortlist: this
# many, or twice the list's length.
PAIR_CANDIDATES = 200


@dataclass(frozen=True)
class Ranker:
    """Orders rows by `score`: the actions' scores summed by `weights`, 1 each by default.

    A user may be named by id or by handle.
    """

    store: Store
    snapshot: Snapshot
    model_id: str
    at: int | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    limit: int | None = None
    explain: bool = False

    def feed(self, user_id: str, tweet_ids: Iterable[str]) -> RankedTweets:
        """The given tweets in order. Those posted after `at` come last, without a score."""
        (user_id,), _ = named_users(self.snapshot, [user_id])
        return self._feed(user_id, list(dict.fromkeys(tweet_ids)), self.at)

    def recommendations(self, user_id: str) -> RankedTweets:
        """The best tweets that the user has not engaged with. An unknown id is a new user."""
        (user_id,), (user,) = named_users(self.snapshot, [user_id])
        at, content = self._time(self.snapshot.present()), self.snapshot.arrays.content
        tweets = Retriever(self.snapshot.arrays, at).tweets_for(user)
        tweets = tweets[self._active(content.author[tweets]) & (content.created_at[tweets] <= at)]
        return self._feed(user_id, self.snapshot.tweet_ids.gather(tweets).to_list(), at)

    def audience(self, tweet_id: str) -> RankedUsers:
        (tweet,) = tweets = find(self.snapshot, "Tweet", [tweet_id])
        if tweet == len(self.snapshot.tweet_ids):
            raise NotFound(f"There is no tweet {tweet_id!r}; load it, or give its text as a draft.")
        at = self._time(int(default_times(self.snapshot, tweets)[0]))
        if at < (created_at := int(self.snapshot.arrays.content.created_at[tweet])):
            raise Problem(too_early(created_at))
        return self._audience(Shortlist(self.snapshot.arrays, tweet, at), tweet_id)

    def draft_audience(self, author_id: str, text: str, lang: str | None) -> RankedUsers:
        at = self._time(self.snapshot.present())
        draft = as_frame({"author_id": [author_id], "text": [text], "lang": [lang]})
        drafts, _ = read_drafts(self.snapshot, draft, np.array([at]))
        return self._audience(Shortlist(self.snapshot.arrays, 0, at, drafts), None)

    def _time(self, present: int) -> int:
        """The time of a list that the model makes up, which is `at` if that was given."""
        if self.at is not None:
            return self.at
        return present if load(self.store, self.model_id)[0]["calibrated"] else present + LEAD

    def _active(self, users: np.ndarray) -> np.ndarray:
        """False for those that the platform has deactivated, suspended or taken down."""
        status = pick(self.snapshot.tables.nodes["User"]["account_status"], users)
        return (status.fill_null("active") == "active").to_numpy()

    def _feed(self, user_id: str, tweet_ids: list[str], at: int | None) -> RankedTweets:
        """Polars is left out: in a server, its threads may be busy with the next snapshot."""
        predict = partial(predictor.predict, self.store, self.snapshot, model_id=self.model_id)
        size = len(tweet_ids)
        request: Columns = {"user_id": [user_id] * size, "tweet_id": tweet_ids, "at": [at] * size}
        predictions = predict(request)
        best, columns = self._ranked(predictions.card, predictions.columns)
        why = predict(_rows(request, best), explain=True).reasons if self.explain else None
        rows = cast(list[Ranked], records(columns, why))
        return {
            "model": self.model_id,
            "calibrated": predictions.card["calibrated"],
            "tweets": rows,
        }

    def _audience(self, shortlist: Shortlist, tweet_id: str | None) -> RankedUsers:
        card, model = load(self.store, self.model_id)
        places = np.flatnonzero(self._active(shortlist.users))
        if model.audience:
            pairs = shortlist.described(places)
        else:
            pairs = shortlist.pairs(places[: max(PAIR_CANDIDATES, 2 * (self.limit or len(places)))])
        user_ids, size = self.snapshot.user_ids.gather(pairs.user).to_list(), len(pairs)
        ids = {"user_id": user_ids, "tweet_id": [tweet_id] * size}
        pairs = replace(pairs, ids=np.array(list(ids.values()), object).T)
        scorer = model.audience or model
        cold = tweet_id is None and shortlist.author == len(self.snapshot.user_ids)
        scores = score_columns(card, scorer.predict(self.snapshot, pairs))
        columns = {**ids, "at": [shortlist.at] * size, **scores, "cold_start": [cold] * size}
        best, top = self._ranked(card, columns)
        why = explanations(scorer, self.snapshot, pairs[best]) if self.explain else None
        rows = cast(list[Ranked], records(top, why))
        return {"model": self.model_id, "calibrated": card["calibrated"], "users": rows}

    def _ranked(self, card: Card, predictions: Columns) -> tuple[np.ndarray, Columns]:
        """The numbers of the best rows in order, and those rows with their `score`."""
        if unknown := self.weights.keys() - set(ACTIONS):
            raise Problem(f"{min(unknown)[:40]!r} is no action; weigh {', '.join(ACTIONS)}.")
        weights = self.weights or dict.fromkeys(ACTIONS, 1)
        if not any(weights.get(action) for action in card["actions"]):
            learned = ", ".join(card["actions"])
            raise Problem(f"The model scores only {learned}; give one of those a weight.")
        score = np.zeros(len(predictions["at"]))
        for action in card["actions"]:
            score += np.array(predictions[action], float) * weights.get(action, 0)
        score = score.round(DIGITS)
        best = np.argsort(-score, kind="stable")[: self.limit]
        sums = [None if math.isnan(value) else value for value in score.tolist()]
        return best, _rows({**predictions, "score": sums}, best)


def _rows(columns: Columns, rows: np.ndarray) -> Columns:
    numbers = rows.tolist()
    return {column: [values[row] for row in numbers] for column, values in columns.items()}
