"""Ranked lists: a feed, tweets for a user, and an audience for a tweet or a draft."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from graph.core.errors import NotFound, Problem
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from graph.state.store import Store
from ml.link import predictor
from ml.link.pairs import pick
from ml.link.predictor import DIGITS, Columns, default_times, named_users, records, too_early
from ml.link.results import Ranked, RankedTweets, RankedUsers, Scored
from ml.link.retrieval import Retriever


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
        tweets = list(dict.fromkeys(tweet_ids))
        ranking, rows = self._ranked({"tweet_id": tweets}, user_id=user_id, at=self.at)
        return {**ranking, "tweets": rows}

    def recommendations(self, user_id: str) -> RankedTweets:
        """The best tweets that the user has not engaged with. An unknown id is a new user."""
        (user_id,), (user,) = named_users(self.snapshot, [user_id])
        at = self.snapshot.present() if self.at is None else self.at
        content = self.snapshot.arrays.content
        tweets = Retriever(self.snapshot.arrays, at).tweets_for(user)
        tweets = tweets[self._active(content.author[tweets]) & (content.created_at[tweets] <= at)]
        return self.feed(user_id, self.snapshot.tweet_ids.gather(tweets))

    def audience(self, tweet_id: str) -> RankedUsers:
        tweet = self.snapshot.tweets(pl.Series([tweet_id]))[0]
        if tweet == len(self.snapshot.tweet_ids):
            raise NotFound(f"There is no tweet {tweet_id!r}; load it, or give its text as a draft.")
        return self._audience(tweet, self.snapshot.arrays.content.author[tweet], tweet_id=tweet_id)

    def draft_audience(self, author_id: str, text: str, lang: str | None) -> RankedUsers:
        (author_id,), (author,) = named_users(self.snapshot, [author_id])
        draft = {"tweet_id": None, "author_id": author_id, "text": text, "lang": lang}
        return self._audience(len(self.snapshot.tweet_ids), author, **draft)

    def _audience(self, tweet: int, author: int, **columns: str | None) -> RankedUsers:
        at = int(default_times(self.snapshot, np.array(tweet))) if self.at is None else self.at
        if at < (created_at := int(self.snapshot.arrays.content.created_at[tweet])):
            raise Problem(too_early(created_at))
        candidates = Retriever(self.snapshot.arrays, at).audience_for(tweet, author)
        users = self.snapshot.user_ids.gather(candidates[self._active(candidates)])
        ranking, rows = self._ranked({"user_id": users.to_list()}, at=at, **columns)
        return {**ranking, "users": rows}

    def _active(self, users: np.ndarray) -> np.ndarray:
        """False for those that the platform has deactivated, suspended or taken down."""
        status = pick(self.snapshot.tables.nodes["User"]["account_status"], users)
        return (status.fill_null("active") == "active").to_numpy()

    def _ranked(self, listed: Columns, **shared: str | int | None) -> tuple[Scored, list[Ranked]]:
        """Score the rows of one `listed` column, which have the `shared` values, best first.

        Polars is left out: in a server, its threads may be busy with the next snapshot.
        """
        if unknown := self.weights.keys() - set(ACTIONS):
            raise Problem(f"{min(unknown)[:40]!r} is no action; weigh {', '.join(ACTIONS)}.")
        (size,) = map(len, listed.values())
        request = {**listed, **{column: [value] * size for column, value in shared.items()}}
        predict = partial(predictor.predict, self.store, self.snapshot, model_id=self.model_id)
        predictions = predict(request)
        weights = self.weights or dict.fromkeys(ACTIONS, 1)
        if not any(weights.get(action) for action in predictions.card["actions"]):
            learned = ", ".join(predictions.card["actions"])
            raise Problem(f"The model scores only {learned}; give one of those a weight.")
        score = np.zeros(size)
        for action in predictions.card["actions"]:
            score += np.array(predictions.columns[action], float) * weights.get(action, 0)
        score = score.round(DIGITS)
        best = np.argsort(-score, kind="stable")[: self.limit].tolist()

        def top_rows(columns: Columns) -> Columns:
            return {column: [values[row] for row in best] for column, values in columns.items()}

        reasons = predict(top_rows(request), explain=True).reasons if self.explain else None
        sums = [None if math.isnan(value) else value for value in score.tolist()]
        columns = top_rows({**predictions.columns, "score": sums})
        rows = cast(list[Ranked], records(columns, reasons))
        return {"model": self.model_id, "calibrated": predictions.card["calibrated"]}, rows
