"""The model of Gilabert (2020), chapter 4: popularity features in three bags of LightGBM."""

import numpy as np
import polars as pl
from pydantic import Field

from graph.ingest.batch import ACTIONS, MEDIA_COUNTS
from graph.snapshot.files import Snapshot
from ml.core.candidate import ModelSettings
from ml.link import text_encoders
from ml.link.examples import Examples
from ml.link.model import Fitting, Tuning
from ml.link.pairs import Pairs, pick
from ml.link.trees import PairTrees, Parameters
from ml.text.vectors import TweetVectors

PEOPLE = ("reader", "author")
PROFILE = ("profile_verified", "profile_followers_count", "profile_following_count")
FEATURES = (
    *(f"tweet_{name}" for name in (*MEDIA_COUNTS, "hashtag_count", "link_count", "domain_count")),
    *(f"tweet_{name}" for name in ("is_reply", "is_quote", "is_retweet", "created_hour")),
    *(f"{who}_{name}" for who in PEOPLE for name in (*PROFILE, "follower_ratio", "account_days")),
    "reader_follows_author",
    "author_follows_reader",
    # Popularity: past reactions, as counts and as rates per impression.
    *(
        f"{key}_{action}_{measure}"
        for key in (*PEOPLE, "pair", "hashtag", "reader_language")
        for action in ACTIONS
        for measure in ("count", "rate")
    ),
    # Appearances in the data so far.
    *(f"{key}_{name}" for key in (*PEOPLE, "tweet") for name in ("impressions", "engagements")),
    "tweet_age_seconds",
)
WEEK_SECONDS = 7 * 86_400
LANGUAGES = 66
WORDS = {"tweet_says_rt": r"\bRT\b", "tweet_says_retweet": r"(?i)retweet"}


class Model(PairTrees):
    class Settings(ModelSettings):
        rounds: int = Field(1000, ge=1, le=10_000)

    tuning_cost, scoring_cost = 0.7, 3
    tie = "it may hold a language model tuned on this graph's posts"
    expected_inputs = ("text", "profiles", "hashtags", "impressions")
    bags = 3
    state_file = "features.json"

    def parameter_grid(self) -> list[Parameters]:
        shape = {"num_leaves": 70, "max_depth": 10, "lambda_l1": 1, "lambda_l2": 1}
        return [shape | {"bagging_fraction": 0.63, "bagging_freq": 1}]

    def extra_seconds(self, tuning: Tuning) -> float:
        return text_encoders.bert_seconds(tuning)

    def tune(self, tuning: Tuning) -> None:
        # Fine-tuning is slow, so the refit keeps this encoder.
        bert = text_encoders.fine_tuned_bert(tuning, self.setup.seed)
        self.text = TweetVectors(bert) if bert else None
        super().tune(tuning)

    def prepare(self, fitting: Fitting, examples: Examples) -> None:
        snapshot, pairs = fitting.snapshot, examples.pairs
        counts = pick(pairs.table(snapshot)["lang"], pairs.tweet).drop_nulls().value_counts()
        languages = counts.sort("count", "lang", descending=True)["lang"].head(LANGUAGES).to_list()
        varying = self.varying_features(snapshot, examples, FEATURES)
        self.state = {"features": varying, "languages": languages}
        self.names = (
            *(name.replace("age_seconds", "age_weeks") for name in varying),
            *WORDS,
            *(f"language_is_{language}" for language in languages),
            *(f"text_{n}" for n in range(self.text.width if self.text else 0)),
        )

    def inputs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        varying, languages = self.state["features"], self.state["languages"]
        values = self.features(snapshot, pairs, varying)
        if "tweet_age_seconds" in varying:
            values[:, varying.index("tweet_age_seconds")] //= WEEK_SECONDS
        tweets, places = np.unique(pairs.tweet, return_inverse=True)
        table = pairs.table(snapshot)
        text, language = pick(table["text"], tweets), pick(table["lang"], tweets)
        flags = [text.str.contains(word) for word in WORDS.values()]
        flags += [language == name for name in languages]
        flag_columns = np.column_stack([flag.cast(pl.Float32).to_numpy() for flag in flags])[places]
        vectors = [self.text.of_pairs(snapshot, pairs)] if self.text else []
        return np.hstack([values, flag_columns, *vectors])
