"""A simulated social network, as the five input tables.

People belong to communities, follow and post mostly within them, are shown posts, and sometimes
engage. Rings of bots follow each other and retweet in concert. Until the tables are made, people
and posts are row numbers and times are seconds since START.
"""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from graph.core.errors import Problem
from graph.ingest.batch import ACTIONS, TIME

START = datetime(2024, 3, 4, tzinfo=UTC)
MINUTE, HOUR, DAY = 60, 3600, 86_400
FIRST_TWEET_ID = 1_000_000_001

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
COMMON_WORDS = "new today big great why about more this week really good next first our best"

BOT_SHARE = 0.08
RING_SIZE = 8
RING_CAMPAIGNS = 8
SPLITS = ("train", "test", "val", "train", "train")
# Impressions drawn at a time, which bounds memory.
CHUNK = 1_000_000


@dataclass
class _People:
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
class _Follows:
    """Sorted by `key`, which is followed × people + follower."""

    key: np.ndarray
    follower: np.ndarray
    followed: np.ndarray
    at: np.ndarray


@dataclass
class _Posts:
    """Sorted by author, so that look-ups among follows stay in the processor's cache."""

    author: np.ndarray
    topic: np.ndarray
    quality: np.ndarray
    at: np.ndarray


def simulate(
    users: int = 1000,
    tweets: int | None = None,
    engagements: int | None = None,
    follows: int | None = None,
    seed: int = 0,
    impressions: bool = True,
    days: int = 14,
    tokens: bool = False,
    bots: bool = True,
) -> dict[str, pl.DataFrame]:
    """Return the tables users, tweets, follows, engagements and labels.

    `tweets` counts original posts (4 a user); each reply or quote adds a tweet of its own.
    `engagements` counts that table's rows (50 a user, or 8 without impressions) and is met to
    within four. `follows` (20 a user) is met exactly. Small networks get smaller defaults.
    With `tokens`, tweets have token ids in place of text, as RecSys rows do. Without `bots`
    there are no rings.
    """
    if tweets is None:
        tweets = 4 * users
    most_engagements, most_follows = users * tweets // 4, users * (users - 1) // 4
    if engagements is None:
        engagements = min((50 if impressions else 8) * users, most_engagements)
    if follows is None:
        follows = min(20 * users, most_follows)
    if users < 10 or min(tweets, days, engagements, follows) < 1 or seed < 0:
        raise Problem(
            "A simulation needs at least 10 users, a seed of 0 or more and other sizes above 0."
        )
    if engagements > most_engagements or follows > most_follows:
        raise Problem(
            f"{users:,} users and {tweets:,} tweets have room for {most_engagements:,} "
            f"engagements and {most_follows:,} follows; ask for fewer, or for more users."
        )

    rng = np.random.default_rng(seed)
    people = _people(rng, users, BOT_SHARE if bots else 0)
    edges = _follows(rng, people, follows, days)
    posts = _posts(rng, people, tweets, days)
    events = _engagements(rng, people, edges, posts, engagements, impressions, days)
    tweet_table, post_ids = _tweet_table(rng, people, posts, events)
    return {
        "users": _user_table(rng, people, edges),
        "tweets": _tokenised(tweet_table) if tokens else tweet_table,
        "follows": pl.DataFrame(
            {
                "follower_id": _user_ids(edges.follower),
                "followed_id": _user_ids(edges.followed),
                "at": _times(edges.at),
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


def write_tables(tables: dict[str, pl.DataFrame], folder: str | Path) -> None:
    """Save each table as `folder/NAME.csv`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(Path(folder, f"{name}.csv"), datetime_format="%Y-%m-%dT%H:%M:%SZ")


def _tokenised(tweets: pl.DataFrame) -> pl.DataFrame:
    """Each word gets an id in multilingual BERT's range, between that one's start and end marks."""
    word = pl.element().hash(0) % 100_000 + 1_000
    ids = pl.col("text").str.split(" ").list.eval(word.cast(pl.Int64))
    return tweets.with_columns(tokens=pl.concat_list(101, ids, 102)).drop("text")


class _Urn:
    """Draws people in proportion to a weight of at least 1, in constant time."""

    def __init__(self, people: _People, weight: np.ndarray) -> None:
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


def _people(rng: np.random.Generator, size: int, bot_share: float) -> _People:
    community = rng.permutation(size) % len(TOPICS)
    activity, fame = _power_law(rng, size, 1.8), _power_law(rng, size, 1.2)
    ring_count = int(size * bot_share) // RING_SIZE
    rings = rng.choice(np.argsort(fame)[: size * 3 // 4], (ring_count, RING_SIZE), replace=False)
    is_bot = np.isin(np.arange(size), rings)
    age_days = np.minimum(rng.lognormal(np.where(is_bot, 3.8, 6.7), 1.0), 5000)
    keenness = rng.normal(0, 0.7, size) + 0.2 * np.log(activity)
    created = -(DAY * (1 + age_days)).astype(int)
    return _People(community, activity, fame, keenness, created, rings, is_bot)


def _follows(rng: np.random.Generator, people: _People, count: int, days: int) -> _Follows:
    size = len(people)
    key = (people.rings[:, :, None] * size + people.rings[:, None, :]).ravel()
    key = key[rng.random(len(key)) < 0.7]
    famous = _Urn(people, people.fame)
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
        _daytime(rng.uniform(0, days * DAY, count)),
    )
    return _Follows(key, follower, followed, at)


def _daytime(seconds: np.ndarray) -> np.ndarray:
    """Bend time, keeping its order, so that evenly spread events peak at 18:00 UTC."""
    hours = np.arange(25)
    elapsed = np.cumsum(np.r_[0, 1 + 0.8 * np.cos((hours[:-1] + 0.5 - 18) * np.pi / 12)])
    day, rest = np.divmod(seconds, DAY)
    return (day * DAY + np.interp(rest, elapsed * DAY / elapsed[-1], hours * HOUR)).astype(int)


def _posts(rng: np.random.Generator, people: _People, count: int, days: int) -> _Posts:
    output = people.activity * people.fame**0.4
    author = np.repeat(np.arange(len(people)), rng.multinomial(count, output / output.sum()))
    on_topic = rng.random(count) < 0.85
    topic = np.where(on_topic, people.community[author], rng.integers(len(TOPICS), size=count))
    talent = rng.normal(0, 0.5, len(people)) - people.is_bot
    quality = talent[author] + rng.normal(0, 0.5, count)
    # The last hour has no new posts, so that each can be seen.
    return _Posts(author, topic, quality, rng.uniform(0, days * DAY - HOUR, count))


def _delay(rng: np.random.Generator, median: float, size: int) -> np.ndarray:
    return 1 + rng.lognormal(np.log(median), 1.3, size)


def _engagements(
    rng: np.random.Generator,
    people: _People,
    follows: _Follows,
    posts: _Posts,
    count: int,
    impressions: bool,
    days: int,
) -> pl.DataFrame:
    """Rows of user, post, action and at, in order of time."""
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

    readers = _Urn(people, people.activity)
    views = usable(_campaigns(rng, people, posts)).head(count // 10)
    chunk = min(CHUNK, count + 1000)
    while True:
        views = views.unique(["user", "post"], keep="first", maintain_order=True)
        missing = count - views.select(rows.sum()).item()
        if missing <= 0:
            break
        # Some will repeat a pair, so draw more than are missing.
        wanted, parts = 1.3 * missing, [views]
        while wanted > 0:
            part = usable(_views(rng, people, follows, posts, readers, chunk))
            parts.append(part[rng.permutation(part.height)])
            wanted -= part.select(rows.sum()).item()
        views = pl.concat(parts)
    views = views.filter(rows.cum_sum() - rows < count)
    return pl.concat(
        views.select("user", "post", action=pl.lit(a, pl.Enum(actions)), at=a).drop_nulls()
        for a in actions
    ).sort("at", maintain_order=True)


def _views(
    rng: np.random.Generator,
    people: _People,
    follows: _Follows,
    posts: _Posts,
    readers: _Urn,
    count: int,
) -> pl.DataFrame:
    """Impressions, each with the time of every action that came of it."""
    audience = np.bincount(follows.followed, minlength=len(people))
    reach = (3 + audience[posts.author]) ** 0.7 * np.exp(0.5 * posts.quality)
    post = np.repeat(np.arange(len(reach)), rng.multinomial(count, reach / reach.sum()))
    author, topic = posts.author[post], posts.topic[post]

    user = readers.draw(rng, topic, loyalty=0.35)
    timeline = rng.random(count) < (0.5 * audience / (audience + 5))[author]
    source = author[timeline]
    first = np.cumsum(audience) - audience
    user[timeline] = follows.follower[first[source] + rng.integers(audience[source])]
    shown = _daytime(posts.at[post] + _delay(rng, HOUR, count) + 2)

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


def _campaigns(rng: np.random.Generator, people: _People, posts: _Posts) -> pl.DataFrame:
    """Like `_views`, for rings whose members retweet one post within seconds of each other."""
    members = np.repeat(people.rings, RING_CAMPAIGNS, axis=0)
    target = rng.integers(len(posts.at), size=len(members))
    signal = _daytime(posts.at[target] + _delay(rng, 20 * MINUTE, len(target)))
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


def _user_ids(people: np.ndarray) -> pl.Series:
    return pl.Series(people + 1).cast(pl.String)


def _times(seconds: np.ndarray) -> pl.Series:
    return pl.Series((seconds.astype(np.int64) + int(START.timestamp())) * 1000).cast(TIME)


def _topic_words(rng: np.random.Generator, topic: np.ndarray, among: int = 10) -> pl.Series:
    words = pl.Series([word for words in TOPICS for word in words.split()[:among]])
    return words.gather(topic * among + rng.integers(among, size=len(topic)))


def _texts(rng: np.random.Generator, people: _People, topic: np.ndarray) -> pl.Series:
    size = len(topic)
    common = pl.Series(COMMON_WORDS.split())

    def sometimes(chance: float, part: pl.Series) -> pl.Expr:
        return pl.when(pl.Series(rng.random(size) < chance)).then(part)

    parts = []
    for chance in (1, 1, 0.6, 0.3):
        parts.append(sometimes(chance, common.gather(rng.integers(len(common), size=size))))
        parts.append(sometimes(chance, _topic_words(rng, topic)))
    mentioned = _Urn(people, people.fame).draw(rng, topic, loyalty=0.8)
    page = pl.Series(rng.geometric(min(0.2, 500 / size), size)).cast(pl.String)
    parts += [
        sometimes(0.15, "@user_" + _user_ids(mentioned)),
        sometimes(0.4, "#" + _topic_words(rng, topic, among=3)),
        sometimes(0.2, "https://example.org/" + _topic_words(rng, topic, among=1) + "/" + page),
    ]
    return pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()


def _tweet_table(
    rng: np.random.Generator, people: _People, posts: _Posts, events: pl.DataFrame
) -> tuple[pl.DataFrame, pl.Series]:
    """The posts and a tweet for each reply and quote; also the id of each post."""
    answers = events.filter(pl.col("action").is_in(["reply", "quote"]))
    target = answers["post"].to_numpy()
    at = np.concatenate([_daytime(posts.at), answers["at"].to_numpy()])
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


def _user_table(rng: np.random.Generator, people: _People, follows: _Follows) -> pl.DataFrame:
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


def _label_table(rng: np.random.Generator, people: _People) -> pl.DataFrame:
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
