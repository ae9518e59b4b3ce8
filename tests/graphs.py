"""Small graphs for tests, written through the real writer. Times are seconds after T0."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from hypothesis import strategies as st

from graph.core.clock import to_millis
from graph.ingest.batch import ACTIONS, SCHEMAS, TIME, Batch
from graph.ingest.writer import write
from graph.snapshot.cache import SnapshotCache
from ml.link import features
from ml.link.pairs import Pairs
from tests.support import empty

T0 = datetime(2024, 1, 1, tzinfo=UTC)
DAY = 86_400


def when(seconds):
    return T0 + timedelta(seconds=seconds)


def ms(seconds):
    return to_millis(when(seconds))


def _dtype(column):
    own = {"own_side": pl.String, "own_label": pl.String, "own_rank": pl.Int64}
    return pl.Boolean if column == "own_seen" else own.get(column, pl.Float64)


def batch(**tables):
    """Tables as lists of dicts, or of tuples in the order of the table's schema."""
    frames = {}
    for name, rows in tables.items():
        schema = dict(SCHEMAS[name])
        rows = [
            row if isinstance(row, dict) else dict(zip(schema, row, strict=False)) for row in rows
        ]
        schema |= {key: _dtype(key) for row in rows for key in row if key not in schema}
        timed = {key for key, dtype in schema.items() if dtype == TIME}
        rows = [
            {k: when(v) if k in timed and v is not None else v for k, v in r.items()} for r in rows
        ]
        frames[name] = pl.DataFrame(rows, schema)
    return Batch(frames)


def put(db, **tables):
    return write(db, batch(**tables))


def put_rows(db, rows):
    """Write (table, row) pairs as one batch."""
    put(db, **{name: [row for table, row in rows if table == name] for name, _ in rows})


def dump(db):
    """Every node and edge but the bookkeeping, in a form that shows duplicates."""
    key = "[labels({0}), coalesce({0}.id, {0}.tag, {0}.url, {0}.handle, {0}.hash)]"
    nodes = db.read(
        "MATCH (n:!(Counter|Change|Migration|Job)) RETURN labels(n) AS kind, properties(n) AS p"
    )
    edges = db.read(
        f"MATCH (a)-[r]->(b) RETURN [type(r), {key.format('a')}, {key.format('b')}] AS kind, "
        "properties(r) AS p"
    )
    return sorted(f"{row['kind']} {sorted(row['p'].items())}" for row in nodes + edges)


def assert_any_order_gives_one_graph(db, rows, random, repeats):
    """Written shuffled, in small batches and with `repeats` of them twice, rows give the same."""
    empty(db)
    put_rows(db, rows)
    at_once = dump(db)
    empty(db)
    again = rows + random.sample(rows, repeats)
    random.shuffle(again)
    while again:
        size = random.randint(1, 5)
        put_rows(db, again[:size])
        again = again[size:]
    assert dump(db) == at_once


def values(db, cypher):
    return [tuple(row.values()) for row in db.read(cypher)]


def snapshot_of(db):
    return SnapshotCache(db).catch_up()


def pairs_of(snapshot, rows):
    users, tweets, times = zip(*rows, strict=True)
    return Pairs(
        snapshot.users(pl.Series(users)),
        snapshot.tweets(pl.Series(tweets)),
        np.array([ms(time) for time in times]),
    )


def features_at(db, user, tweet, at, **options):
    """All features of one pair by name, None where unknown."""
    snapshot = snapshot_of(db)
    row = features.compute(snapshot.arrays, pairs_of(snapshot, [(user, tweet, at)]), **options)[0]
    return {n: None if np.isnan(v) else float(v) for n, v in zip(features.NAMES, row, strict=True)}


def _table(name, **columns):
    return st.tuples(st.just(name), st.fixed_dictionaries(columns))


def _maybe(*choices):
    return st.sampled_from([None, *choices])


_USERS, _TWEETS = st.sampled_from(["a", "b", "c"]), st.sampled_from(["a1", "a2", "b1", "c1"])
_TIMES = _maybe(0, 5, DAY, DAY + 5)


@st.composite
def _tweet(draw):
    tweet = draw(_TWEETS)
    return "tweets", {
        "id": tweet,
        "author_id": draw(_maybe(tweet[0])),
        "observed_at": draw(_TIMES),
        "created_at": draw(_TIMES),
        "text": draw(_maybe("one", "two")),
        "lang": draw(_maybe("en", "ja")),
        "collected": draw(_maybe(True)),
        "like_count": draw(_maybe(0, 7)),
        "reply_to_id": draw(_maybe(None, "a1", "b1")),
        "quote_of_id": draw(_maybe(None, "a2", "c1")),
    }


# Few ids and values, so that rows collide in every way.
any_row = st.one_of(
    _table(
        "users",
        id=_USERS,
        observed_at=_TIMES,
        screen_name=_maybe("Left", "right"),
        followers_count=_maybe(0, 3),
        following_count=_maybe(1, 2),
        verified=_maybe(True, False),
        feature_x=_maybe(0.5, 1.5),
    ),
    _tweet(),
    _table("tags", tweet_id=_TWEETS, tag=st.sampled_from(["Sun", "sun", "rain"])),
    _table("links", tweet_id=_TWEETS, url=st.sampled_from(["u1", "u2"]), domain=st.just("d")),
    _table(
        "mentions", tweet_id=_TWEETS, user_id=_maybe("a"), handle=st.sampled_from(["left", "Right"])
    ),
    _table("follows", follower_id=_USERS, followed_id=_USERS, at=_TIMES, record=_maybe("r1", "r2")),
    _table("follows", follower_id=_USERS, followed_id=_USERS, at=_TIMES, standing=_maybe(True)),
    _table(
        "engagements",
        user_id=_USERS,
        tweet_id=_TWEETS,
        action=st.sampled_from(ACTIONS[1:3]),
        at=_TIMES,
        record=_maybe("r1", "r2", "r3"),
    ),
    _table(
        "engagements",
        user_id=_USERS,
        tweet_id=_TWEETS,
        action=st.just("shown"),
        at=_TIMES,
        outcome=_maybe("known", "unknown"),
    ),
    _table("deletes", kind=st.just("record"), id=st.sampled_from(["r1", "r2", "a1", "b1"]))
    | _table("deletes", kind=st.just("record"), id=_TWEETS, user_id=_USERS)
    | _table("deletes", kind=st.just("user"), id=st.just("b")),
)
# With these, the order of rows matters.
withdrawal = _table("deletes", kind=st.just("user"), id=_USERS, reversible=st.just(True)) | _table(
    "deletes", kind=st.just("record"), id=_TWEETS, reversible=st.just(True)
)


# Users a, b and c hold the handles ann, bob and cy, which a row may give in place of their ids.
_HANDLES = {"a": "Ann", "b": "Bob", "c": "Cy"}
_PEOPLE = st.sampled_from(["a", "b", "@ann", "@bob", "@cy"])
_POSTS = {f"1000000000{n}": author for n, author in enumerate("aabc")}
_BRIDGE = "The old bridge opens again on Friday"
_TEXTS = [f"{_BRIDGE} #roads https://t.co/1", f"{_BRIDGE}  #roads https://t.co/2", "Hi @bob"]
_CUTS = [f"{_BRIDGE} #ro…", f"{_BRIDGE[:29]}…", "The old…"]


@st.composite
def _profile(draw):
    user = draw(st.sampled_from("abc"))
    return "users", {
        "id": draw(st.sampled_from([user, f"@{_HANDLES[user].lower()}"])),
        "observed_at": draw(_TIMES),
        "screen_name": _HANDLES[user],
        "followers_count": draw(_maybe(0, 3)),
        "verified": draw(_maybe(True, False)),
        "own_side": draw(_maybe("north", "south")),
        "own_label": draw(_maybe("x")),
    }


@st.composite
def _post(draw):
    tweet = draw(st.sampled_from(list(_POSTS)))
    author = _POSTS[tweet]
    return "tweets", {
        "id": tweet,
        "author_id": draw(_maybe(author, *[f"@{_HANDLES[author].lower()}"] * 2)),
        "observed_at": draw(_TIMES),
        "created_at": draw(_TIMES),
        "text": draw(_maybe(*_TEXTS, _CUTS[0])),
        "reply_to_id": draw(_maybe(None, "10000000000")),
        "promoted": draw(_maybe(True)),
        "own_rank": draw(_maybe(1, 2)),
        "own_seen": draw(_maybe(True, False)),
    }


_RETWEET = {
    "user_id": _PEOPLE,
    "at": _TIMES,
    "record": _maybe("r1", "r2"),
    "client": _maybe("web", "script"),
}
_REPOST = _table(
    "reposts", author_id=_maybe("a", "@ann", "@cy"), text=_maybe(*_TEXTS, *_CUTS), **_RETWEET
)
# As `any_row`, for files that lack ids: handles, reposts, ties and the user's own columns.
scraped_row = st.one_of(
    _profile(),
    _post(),
    _post().map(tuple),
    _REPOST,
    _REPOST.map(tuple),
    _table("engagements", tweet_id=st.just("10000000000"), action=st.just("retweet"), **_RETWEET),
    _table("follows", follower_id=_PEOPLE, followed_id=_PEOPLE, at=_TIMES, record=_maybe("f1")),
    _table("mentions", tweet_id=st.just("m"), user_id=_maybe("@bob"), handle=st.just("ANN")),
    _table(
        "ties",
        source_id=_PEOPLE,
        target_id=_PEOPLE,
        kind=st.sampled_from(["reply", "retweet"]),
        weight=_maybe(2.0, 0.5),
        at=_maybe(5),
    ),
)
