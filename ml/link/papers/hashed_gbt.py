"""The model of Alhosseini (2023), chapter 4: hashed features and small boosted trees."""

import json

import numpy as np
import polars as pl
from pydantic import Field

from graph.snapshot.files import Snapshot
from ml.analyses.spikes import SPIKE_BIN, spikes
from ml.core.candidate import Files, Settings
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


class HashedSettings(Settings):
    rounds: int = Field(20, ge=1, le=10_000)


class Model(PairTrees):
    Settings = HashedSettings
    tuning_cost, scoring_cost = 0.2, 3
    expected_inputs = ("text", "profiles", "hashtags")
    early_stopping = False

    def parameter_grid(self) -> list[Parameters]:
        return [{"num_leaves": 32, "max_depth": 5, "learning_rate": 0.1, "min_data_in_leaf": 1}]

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        snapshot, pairs = fitting.snapshot, examples.pairs
        counts = self.features(snapshot, pairs, COUNTS)
        self.edges = dict(zip(COUNTS, map(quantile_edges, counts.T), strict=True))
        self.spikes = spikes(counts[np.unique(pairs.user, return_index=True)[1], 1])[
            "bin"
        ].to_list()
        self.text = TweetVectors(HashedTfidf(WIDTH).fit(training_texts(snapshot, pairs)))
        parts = ("text", "tweet", *PEOPLE)
        self.names = tuple(f"hashed_{part}_{n}" for part in parts for n in range(WIDTH))

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        values = dict(zip(FEATURES, self.features(snapshot, pairs, FEATURES).T, strict=True))
        kind = (
            values["tweet_is_reply"] + 2 * values["tweet_is_quote"] + 3 * values["tweet_is_retweet"]
        )
        tweet = _hash(
            numbers={"tokens": values["tweet_token_count"]},
            categories={
                "type": kind,
                "language": pick(pairs.table(snapshot)["lang"], pairs.tweet),
                "hour": np.floor(values["tweet_created_hour"]),
                **{
                    name: values[f"tweet_{name}_count"] > 0 for name in ("hashtag", "media", "link")
                },
                **{
                    f"top_{name}": values[f"{name}_lives_whole_days"]
                    for name in ("hashtag", "link")
                },
            },
        )
        people = [
            _hash(
                numbers={
                    name.removeprefix(who): bucketed(values[name], self.edges[name])
                    for name in COUNTS
                    if name.startswith(who)
                },
                categories={
                    "year": created_day(pairs.at, values[f"{who}_account_days"]) // 365.25,
                    "verified": values[f"{who}_profile_verified"],
                    "spike": np.isin(
                        values[f"{who}_profile_following_count"] // SPIKE_BIN, self.spikes
                    ),
                },
            )
            for who in PEOPLE
        ]
        return np.hstack([self.text.of_pairs(snapshot, pairs), tweet, *people])

    def dump_inputs(self) -> Files:
        state = json.dumps({"edges": self.edges, "spikes": self.spikes}).encode()
        return {"buckets.json": state, **self.text.dump()}

    def restore_inputs(self, files: Files) -> None:
        stored = json.loads(files["buckets.json"])
        self.edges, self.spikes = stored["edges"], stored["spikes"]
        self.text = TweetVectors.restore(files)


def _hash(
    numbers: dict[str, np.ndarray], categories: dict[str, np.ndarray | pl.Series]
) -> np.ndarray:
    """Feature hashing: a number adds itself under its name, a category 1 under name and value."""
    rows = np.arange(len(next(iter(numbers.values()))))
    out = np.zeros((len(rows), WIDTH + 1), np.float32)  # The last column takes what is unknown.
    for name, values in numbers.items():
        out[:, hashed(pl.Series([name]), WIDTH)[0]] += np.nan_to_num(values)
    for name, labels in categories.items():
        out[rows, hashed(pl.Series(labels, nan_to_null=True), WIDTH, name)] += 1
    return out[:, :WIDTH]
