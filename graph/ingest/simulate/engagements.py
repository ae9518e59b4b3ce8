"""Who is shown which simulated post, and who then likes, retweets, replies to or quotes it."""

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.ingest.simulate.population import (
    DAY,
    HOUR,
    MINUTE,
    RING_SIZE,
    Follows,
    People,
    Posts,
    WeightedSampler,
    with_daily_rhythm,
)

RING_CAMPAIGNS = 8
# Impressions drawn at a time, which bounds memory.
CHUNK = 1_000_000


def _delay(rng: np.random.Generator, median: float, size: int) -> np.ndarray:
    """Log-normal delays [size] in seconds."""
    return 1 + rng.lognormal(np.log(median), 1.3, size)


def make_engagements(
    rng: np.random.Generator,
    people: People,
    follows: Follows,
    posts: Posts,
    count: int,
    impressions: bool,
    days: int,
) -> pl.DataFrame:
    """About `count` rows of `user`, `post`, `action` and `at`, in order of time."""
    actions = ["shown", *ACTIONS] if impressions else list(ACTIONS)
    rows = pl.sum_horizontal(pl.col(actions).is_not_null())

    def usable(views: pl.DataFrame) -> pl.DataFrame:
        return (
            views.select(
                pl.col("user", "post").cast(pl.UInt32),
                *(pl.when(pl.col(a) < days * DAY).then(a).cast(pl.Int32) for a in actions),
            )
            .filter(rows > 0)
            .filter(pl.col("user") != pl.lit(pl.Series(posts.author)).gather("post"))
        )

    readers = WeightedSampler(people, people.activity)
    views = usable(_ring_impressions(rng, people, posts)).head(count // 10)
    chunk = min(CHUNK, count + 1000)
    while True:
        views = views.unique(["user", "post"], keep="first", maintain_order=True)
        missing = count - views.select(rows.sum()).item()
        if missing <= 0:
            break
        # Some will repeat a pair, so draw more than are missing.
        wanted, parts = 1.3 * missing, [views]
        while wanted > 0:
            part = usable(_impressions(rng, people, follows, posts, readers, chunk))
            parts.append(part[rng.permutation(part.height)])
            wanted -= part.select(rows.sum()).item()
        views = pl.concat(parts)
    views = views.filter(rows.cum_sum() - rows < count)
    return pl.concat(
        views.select("user", "post", action=pl.lit(a, pl.Enum(actions)), at=a).drop_nulls()
        for a in actions
    ).sort("at", maintain_order=True)


def _impressions(
    rng: np.random.Generator,
    people: People,
    follows: Follows,
    posts: Posts,
    readers: WeightedSampler,
    count: int,
) -> pl.DataFrame:
    """`count` rows of `user`, `post`, `shown` and each action's time; infinite if not done."""
    audience = np.bincount(follows.followed, minlength=len(people))
    reach = (3 + audience[posts.author]) ** 0.7 * np.exp(0.5 * posts.quality)
    post = np.repeat(np.arange(len(reach)), rng.multinomial(count, reach / reach.sum()))
    author, topic = posts.author[post], posts.topic[post]

    user = readers.draw(rng, topic, loyalty=0.35)
    timeline = rng.random(count) < (0.5 * audience / (audience + 5))[author]
    source = author[timeline]
    first = np.cumsum(audience) - audience
    user[timeline] = follows.follower[first[source] + rng.integers(audience[source])]
    shown = with_daily_rhythm(posts.at[post] + _delay(rng, HOUR, count) + 2)

    key = author * len(people) + user
    edge = np.minimum(np.searchsorted(follows.key, key), len(follows.key) - 1)
    following = (follows.key[edge] == key) & (follows.at[edge] < shown)
    interest = (
        people.keenness[user]
        + posts.quality[post]
        + 1.1 * (people.community[user] == topic)
        + 0.9 * following
    )

    def happens(log_odds: np.ndarray) -> np.ndarray:
        return rng.random(count) * (1 + np.exp(-log_odds)) < 1

    like = happens(interest - 3.6)
    retweet = happens(0.7 * interest + 1.6 * like - 4.7)
    reply = happens(0.5 * interest + 0.8 * like + 0.7 * following - 5.2)
    quote = happens(0.5 * interest + 0.6 * like + 1.2 * retweet - 5.6)
    columns = {"user": user, "post": post, "shown": shown}
    for action, done in zip(ACTIONS, (like, retweet, reply, quote), strict=True):
        columns[action] = np.full(count, np.inf)
        columns[action][done] = shown[done] + _delay(rng, 6 * MINUTE, done.sum())
    return pl.DataFrame(columns)


def _ring_impressions(rng: np.random.Generator, people: People, posts: Posts) -> pl.DataFrame:
    """Like `_impressions`, for rings whose members retweet one post within seconds."""
    members = np.repeat(people.rings, RING_CAMPAIGNS, axis=0)
    target = rng.integers(len(posts.at), size=len(members))
    signal = with_daily_rhythm(posts.at[target] + _delay(rng, 20 * MINUTE, len(target)))
    shown = np.repeat(signal, RING_SIZE) + rng.integers(1, 5, members.size)
    return pl.DataFrame(
        {
            "user": members.ravel(),
            "post": np.repeat(target, RING_SIZE),
            "shown": shown,
            **{action: np.full(members.size, np.inf) for action in ACTIONS},
            "retweet": shown + rng.integers(1, 6, members.size),
        }
    ).filter(rng.random(members.size) < 0.85)
