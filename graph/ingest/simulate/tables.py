"""Turn a simulation's row numbers and seconds into the input tables' ids, times and texts."""

from datetime import UTC, datetime

import numpy as np
import polars as pl

from graph.ingest.batch import TIME
from graph.ingest.simulate.population import (
    DAY,
    TOPICS,
    Follows,
    People,
    Posts,
    WeightedSampler,
    with_daily_rhythm,
)

START = datetime(2024, 3, 4, tzinfo=UTC)
FIRST_TWEET_ID = 1_000_000_001
COMMON_WORDS = "new today big great why about more this week really good next first our best"
SPLITS = ("train", "test", "val", "train", "train")


def make_tables(
    rng: np.random.Generator, people: People, follows: Follows, posts: Posts, events: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The five tables by name. `events` is what `make_engagements` returns."""
    tweets, post_ids = _tweet_table(rng, people, posts, events)
    return {
        "users": _user_table(rng, people, follows),
        "tweets": tweets,
        "follows": pl.DataFrame(
            {
                "follower_id": _user_ids(follows.follower),
                "followed_id": _user_ids(follows.followed),
                "at": _times(follows.at),
            }
        ).sort("at", maintain_order=True),
        "engagements": pl.DataFrame(
            {
                "user_id": _user_ids(events["user"].to_numpy()),
                "tweet_id": post_ids.gather(events["post"]),
                "action": events["action"].cast(pl.String),
                "at": _times(events["at"].to_numpy()),
            }
        ),
        "labels": _label_table(rng, people),
    }


def tokenised(tweets: pl.DataFrame) -> pl.DataFrame:
    """Replace `text` by `tokens`: an id in multilingual BERT's range for each word."""
    # 101 and 102 are BERT's start and end marks.
    word = pl.element().hash(0) % 100_000 + 1_000
    ids = pl.col("text").str.split(" ").list.eval(word.cast(pl.Int64))
    return tweets.with_columns(tokens=pl.concat_list(101, ids, 102)).drop("text")


def _user_ids(people: np.ndarray) -> pl.Series:
    return pl.Series(people + 1).cast(pl.String)


def _times(seconds: np.ndarray) -> pl.Series:
    return pl.Series((seconds.astype(np.int64) + int(START.timestamp())) * 1000).cast(TIME)


def _topic_words(rng: np.random.Generator, topic: np.ndarray, among: int = 10) -> pl.Series:
    words = pl.Series([word for words in TOPICS for word in words.split()[:among]])
    return words.gather(topic * among + rng.integers(among, size=len(topic)))


def _texts(rng: np.random.Generator, people: People, topic: np.ndarray) -> pl.Series:
    size = len(topic)
    common = pl.Series(COMMON_WORDS.split())

    def sometimes(chance: float, part: pl.Series) -> pl.Expr:
        return pl.when(pl.Series(rng.random(size) < chance)).then(part)

    parts = []
    for chance in (1, 1, 0.6, 0.3):
        parts.append(sometimes(chance, common.gather(rng.integers(len(common), size=size))))
        parts.append(sometimes(chance, _topic_words(rng, topic)))
    mentioned = WeightedSampler(people, people.fame).draw(rng, topic, loyalty=0.8)
    page = pl.Series(rng.geometric(min(0.2, 500 / size), size)).cast(pl.String)
    parts += [
        sometimes(0.15, "@user_" + _user_ids(mentioned)),
        sometimes(0.4, "#" + _topic_words(rng, topic, among=3)),
        sometimes(0.2, "https://example.org/" + _topic_words(rng, topic, among=1) + "/" + page),
    ]
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()


def _tweet_table(
    rng: np.random.Generator, people: People, posts: Posts, events: pl.DataFrame
) -> tuple[pl.DataFrame, pl.Series]:
    """The table of the posts and of a tweet for each reply and quote; and each post's id."""
    answers = events.filter(pl.col("action").is_in(["reply", "quote"]))
    target = answers["post"].to_numpy()
    at = np.concatenate([with_daily_rhythm(posts.at), answers["at"].to_numpy()])
    ids = (pl.Series(at).rank("ordinal").cast(pl.Int64) + FIRST_TWEET_ID - 1).cast(pl.String)
    links = answers.select(
        reply_to_id=pl.when(action="reply").then(ids.gather(target)),
        quote_of_id=pl.when(action="quote").then(ids.gather(target)),
    )
    links = pl.concat([links.clear(len(posts.at)), links])
    table = pl.select(
        id=ids,
        author_id=_user_ids(np.concatenate([posts.author, answers["user"].to_numpy()])),
        created_at=_times(at),
        text=_texts(rng, people, np.concatenate([posts.topic, posts.topic[target]])),
        lang=pl.lit("en"),
        reply_to_id=links["reply_to_id"],
        quote_of_id=links["quote_of_id"],
        observed_at=_times(at),
    )
    return table.sort("created_at", maintain_order=True), ids.head(len(posts.at))


def _user_table(rng: np.random.Generator, people: People, follows: Follows) -> pl.DataFrame:
    """Profiles as they stood at START. Their counts include accounts outside the network."""
    size, is_bot = len(people), people.is_bot
    ids = _user_ids(np.arange(size))
    age_days = -people.created / DAY

    def about(human: np.ndarray | float, bot: np.ndarray | float) -> np.ndarray:
        return (np.where(is_bot, bot, human) * rng.lognormal(0, 0.9, size)).astype(int)

    def degree(end: np.ndarray) -> np.ndarray:
        return np.bincount(end[follows.at < 0], minlength=size)

    interests = [_topic_words(rng, people.community) for _ in range(2)]
    has_description = pl.Series(rng.random(size) < np.where(is_bot, 0.4, 0.85))
    return pl.select(
        id=ids,
        screen_name="user_" + ids,
        name="User " + ids,
        description=pl.when(has_description).then(interests[0] + " and " + interests[1]),
        created_at=_times(people.created),
        followers_count=degree(follows.followed) + about(60 * people.fame, 15),
        following_count=degree(follows.follower) + about(90 * people.activity, 600),
        statuses_count=about(people.activity * age_days, 15 * age_days),
        favourites_count=about(np.exp(people.keenness) * age_days, age_days / 2),
        listed_count=about(people.fame, 0.3),
        verified=(people.fame > 20) & (rng.random(size) < 0.7),
        default_profile_image=rng.random(size) < np.where(is_bot, 0.4, 0.06),
        observed_at=_times(np.zeros(size)),
    )


def _label_table(rng: np.random.Generator, people: People) -> pl.DataFrame:
    """A ring is one group and lies in one split; a human is a group of one."""
    size = len(people)
    group = np.arange(size)
    group[people.rings] = np.arange(len(people.rings))[:, None]
    split = np.where(people.is_bot, group, rng.permutation(size)) % len(SPLITS)
    is_bot = pl.Series(people.is_bot)
    return pl.select(
        user_id=_user_ids(np.arange(size)),
        label=pl.when(is_bot).then(pl.lit("bot")).otherwise(pl.lit("human")),
        split=pl.Series(SPLITS).gather(split),
        group=pl.when(is_bot).then(pl.lit("ring_")).otherwise(pl.lit("user_")) + _user_ids(group),
    )
