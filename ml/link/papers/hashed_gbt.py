"""The model of Alhosseini (2023), chapter 4: hashed features and small boosted trees."""

from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml.analyses.spikes import SPIKE_BIN, spikes
from ml.core.candidate import ModelSettings
from ml.link.encodings import bucketed, created_day, hashed, quantile_edges
from ml.link.examples import Examples
from ml.link.model import Fitting
from ml.link.pairs import Pairs, pick
from ml.link.trees import PairTrees, Parameters
from ml.text.tfidf import HashedTfidf
from ml.text.vectors import TweetVectors, training_texts

WIDTH = 16
PEOPLE = ("reader", "author")
COUNTS = tuple(f"{who}_profile_{n}_count" for who in PEOPLE for n in ("followers", "following"))
FEATURES = (
    *COUNTS,
    *(f"{who}_{name}" for who in PEOPLE for name in ("profile_verified", "account_days")),
    *(f"tweet_{name}" for name in ("is_reply", "is_quote", "is_retweet", "created_hour")),
    *(f"tweet_{name}_count" for name in ("token", "hashtag", "media", "link")),
    "hashtag_lives_whole_days",
    "link_lives_whole_days",
)


class Model(PairTrees):
    class Settings(ModelSettings):
        rounds: int = Field(20, ge=1, le=10_000)

    tuning_cost, scoring_cost = 0.2, 3
    tie = "it has weights for hashes of this graph's words and ids"
    expected_inputs = ("text", "profiles", "hashtags")
    early_stopping = False
    state_file = "buckets.json"
    text: TweetVectors

    def parameter_grid(self) -> list[Parameters]:
        return [{"num_leaves": 32, "max_depth": 5, "learning_rate": 0.1, "min_data_in_leaf": 1}]

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        snapshot, pairs = fitting.snapshot, examples.pairs
        counts = self.features(snapshot, pairs, COUNTS)
        following = counts[np.unique(pairs.user, return_index=True)[1], 1]
        edges = dict(zip(COUNTS, map(quantile_edges, counts.T), strict=True))
        self.state = {"edges": edges, "spikes": spikes(following)["bin"].to_list()}
        self.text = TweetVectors(HashedTfidf(WIDTH).fit(training_texts(snapshot, pairs)))
        parts = ("text", "tweet", *PEOPLE)
        self.names = tuple(f"hashed_{part}_{n}" for part in parts for n in range(WIDTH))

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        values = dict(zip(FEATURES, self.features(snapshot, pairs, FEATURES).T, strict=True))
        reply, quote, retweet = (values[f"tweet_is_{n}"] for n in ("reply", "quote", "retweet"))
        categories = {
            "type": reply + 2 * quote + 3 * retweet,
            "language": pick(pairs.table(snapshot)["lang"], pairs.tweet),
            "hour": np.floor(values["tweet_created_hour"]),
            **{n: values[f"tweet_{n}_count"] > 0 for n in ("hashtag", "media", "link")},
            **{f"top_{n}": values[f"{n}_lives_whole_days"] for n in ("hashtag", "link")},
        }
        tweet = _hash({"tokens": values["tweet_token_count"]}, categories)
        people = (self._person(who, values, pairs.at) for who in PEOPLE)
        return np.hstack([self.text.of_pairs(snapshot, pairs), tweet, *people])

    def _person(self, who: str, values: dict[str, np.ndarray], at: np.ndarray) -> np.ndarray:
        """The reader's or the author's hashed profile [pairs, WIDTH]."""
        edges, names = self.state["edges"], (name for name in COUNTS if name.startswith(who))
        counts = {name.removeprefix(who): bucketed(values[name], edges[name]) for name in names}
        following_bin = values[f"{who}_profile_following_count"] // SPIKE_BIN
        categories = {
            "year": created_day(at, values[f"{who}_account_days"]) // 365.25,
            "verified": values[f"{who}_profile_verified"],
            "spike": np.isin(following_bin, self.state["spikes"]),
        }
        return _hash(counts, categories)


def _hash(numbers: dict[str, np.ndarray], categories: dict[str, Any]) -> np.ndarray:
    """Feature hashing: a number adds itself under its name, a category 1 under name and value."""
    rows = np.arange(len(next(iter(numbers.values()))))
    out = np.zeros((len(rows), WIDTH + 1), np.float32)  # The last column takes what is unknown.
    for name, values in numbers.items():
        out[:, hashed(pl.Series([name]), WIDTH)[0]] += np.nan_to_num(values)
    for name, labels in categories.items():
        out[rows, hashed(pl.Series(labels, nan_to_null=True), WIDTH, name)] += 1
    return out[:, :WIDTH]
