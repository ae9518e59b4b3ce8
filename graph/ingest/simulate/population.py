"""The simulated people, their follows and their posts. Times are seconds since the start."""

from dataclasses import dataclass

import numpy as np
import polars as pl

MINUTE, HOUR, DAY = 60, 3600, 86_400
# A community's words. The first three are also its hashtags.
TOPICS = (
    "football league transfer goal keeper derby striker penalty coach season",
    "climate energy solar carbon drought forest ocean warming wind recycling",
    "python opensource database compiler release bug server library commit cache",
    "music vinyl concert album guitar chorus festival drummer lyrics tour",
    "election budget council vote debate policy ballot senate campaign reform",
    "baking recipe sourdough oven garlic noodles pepper brunch simmer dessert",
    "astronomy space telescope orbit comet galaxy eclipse rover nebula launch",
    "markets stocks inflation bonds earnings rates savings trading index dividend",
)
BOT_SHARE = 0.08
RING_SIZE = 8


@dataclass
class People:
    """Arrays [people]. `created` is negative: everybody joined before the start."""

    community: np.ndarray
    activity: np.ndarray  # how much they read, post and follow
    fame: np.ndarray  # how much they are followed
    keenness: np.ndarray  # log-odds added to their chance of engaging
    created: np.ndarray
    rings: np.ndarray  # [rings, RING_SIZE], the bots
    is_bot: np.ndarray

    def __len__(self) -> int:
        return len(self.community)


@dataclass
class Follows:
    """Arrays [follows], sorted by `key`, which is followed × people + follower."""

    key: np.ndarray
    follower: np.ndarray
    followed: np.ndarray
    at: np.ndarray


@dataclass
class Posts:
    """Arrays [posts], sorted by author, which keeps look-ups among follows in the cache."""

    author: np.ndarray
    topic: np.ndarray
    quality: np.ndarray
    at: np.ndarray


class WeightedSampler:
    """Draws people in proportion to a weight of at least 1, in constant time."""

    def __init__(self, people: People, weight: np.ndarray) -> None:
        order = np.argsort(people.community, kind="stable")
        self.tickets = np.repeat(order, np.rint(2 * weight[order]).astype(int))
        self.sizes = np.bincount(people.community[self.tickets])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def draw(self, rng: np.random.Generator, community: np.ndarray, loyalty: float) -> np.ndarray:
        """A person for each community: from it with chance `loyalty`, else from anywhere."""
        inside = rng.random(len(community)) < loyalty
        start = np.where(inside, self.starts[community], 0)
        size = np.where(inside, self.sizes[community], len(self.tickets))
        return self.tickets[start + (rng.random(len(community)) * size).astype(int)]


def _power_law(rng: np.random.Generator, size: int, exponent: float) -> np.ndarray:
    """Evenly spaced quantiles, shuffled: every seed has hubs and none has a single giant."""
    return rng.permutation(np.arange(1, size + 1) / size) ** (-1 / exponent)


def make_people(rng: np.random.Generator, size: int, bot_share: float) -> People:
    community = rng.permutation(size) % len(TOPICS)
    activity, fame = _power_law(rng, size, 1.8), _power_law(rng, size, 1.2)
    ring_count = int(size * bot_share) // RING_SIZE
    rings = rng.choice(np.argsort(fame)[: size * 3 // 4], (ring_count, RING_SIZE), replace=False)
    is_bot = np.isin(np.arange(size), rings)
    age_days = np.minimum(rng.lognormal(np.where(is_bot, 3.8, 6.7), 1.0), 5000)
    keenness = rng.normal(0, 0.7, size) + 0.2 * np.log(activity)
    created = -(DAY * (1 + age_days)).astype(int)
    return People(community, activity, fame, keenness, created, rings, is_bot)


def make_follows(rng: np.random.Generator, people: People, count: int, days: int) -> Follows:
    size = len(people)
    key = (people.rings[:, :, None] * size + people.rings[:, None, :]).ravel()
    key = key[rng.random(len(key)) < 0.7]
    famous = WeightedSampler(people, people.fame)
    eagerness = people.activity + 2 * people.is_bot
    while True:
        key = pl.Series(key[key // size != key % size]).unique(maintain_order=True).to_numpy()
        if len(key) >= count:
            break
        follower = rng.choice(size, count // 2 + 1, p=eagerness / eagerness.sum())
        followed = famous.draw(rng, people.community[follower], loyalty=0.7)
        key = np.concatenate([key, followed * size + follower])
    key = np.sort(key[:count])
    followed, follower = np.divmod(key, size)
    both_exist = np.maximum(people.created[follower], people.created[followed])
    at = np.where(
        rng.random(count) < 0.85,
        rng.integers(both_exist, 0),
        with_daily_rhythm(rng.uniform(0, days * DAY, count)),
    )
    return Follows(key, follower, followed, at)


def with_daily_rhythm(seconds: np.ndarray) -> np.ndarray:
    """Shift times, keeping their order, so that evenly spread events peak at 18:00 UTC."""
    hours = np.arange(25)
    elapsed = np.cumsum(np.r_[0, 1 + 0.8 * np.cos((hours[:-1] + 0.5 - 18) * np.pi / 12)])
    day, rest = np.divmod(seconds, DAY)
    return (day * DAY + np.interp(rest, elapsed * DAY / elapsed[-1], hours * HOUR)).astype(int)


def make_posts(rng: np.random.Generator, people: People, count: int, days: int) -> Posts:
    output = people.activity * people.fame**0.4
    author = np.repeat(np.arange(len(people)), rng.multinomial(count, output / output.sum()))
    on_topic = rng.random(count) < 0.85
    topic = np.where(on_topic, people.community[author], rng.integers(len(TOPICS), size=count))
    talent = rng.normal(0, 0.5, len(people)) - people.is_bot
    quality = talent[author] + rng.normal(0, 0.5, count)
    # The last hour has no new posts, so that each can be seen.
    return Posts(author, topic, quality, rng.uniform(0, days * DAY - HOUR, count))
