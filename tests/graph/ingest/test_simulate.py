from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from graph.core.errors import Problem
from graph.ingest.batch import ACTIONS, SCHEMAS
from graph.ingest.simulate import START, simulate, write_tables

PAIR = ["user_id", "tweet_id"]


@pytest.fixture(scope="module")
def tables():
    return simulate()


def rows_of(tables, action):
    return tables["engagements"].filter(action=action)


@settings(max_examples=20)
@given(st.integers(10, 400), st.integers(0, 2**32), st.booleans(), st.integers(1, 20))
def test_any_network_is_consistent(users, seed, impressions, days):
    tables = simulate(users, seed=seed, impressions=impressions, days=days)
    for name, table in tables.items():
        assert all(SCHEMAS[name][column] == dtype for column, dtype in table.schema.items())
    people, tweets, follows, events = (
        tables[name] for name in ("users", "tweets", "follows", "engagements")
    )
    assert people["id"].n_unique() == users
    assert tweets["id"].is_unique().all()
    assert events.select(*PAIR, "action").is_unique().all()
    assert follows.select("follower_id", "followed_id").is_unique().all()
    assert (follows["follower_id"] != follows["followed_id"]).all()
    assert (people["created_at"] < START).all()
    for end in ("follower_id", "followed_id"):
        known = follows.join(people, left_on=end, right_on="id")
        assert (known["at"] >= known["created_at"]).sum() == follows.height

    known = events.join(tweets, left_on="tweet_id", right_on="id")
    assert (known["at"] >= known["created_at"]).sum() == events.height
    assert (known["user_id"] != known["author_id"]).all()
    assert events["at"].max() < START + timedelta(days)
    assert (events["at"].dt.millisecond() == 0).all()
    for action, target in (("reply", "reply_to_id"), ("quote", "quote_of_id")):
        written = tweets.select("author_id", target, "created_at").drop_nulls()
        assert sorted(written.rows()) == sorted(rows_of(tables, action).drop("action").rows())

    done = events.filter(pl.col("action") != "shown")
    after = done.join(rows_of(tables, "shown"), on=PAIR).filter(pl.col("at") > pl.col("at_right"))
    assert after.height == (done.height if impressions else 0)


@pytest.mark.parametrize("impressions", [True, False])
@pytest.mark.parametrize("engagements", [1, 20_000])
def test_sizes_are_met(impressions, engagements):
    tables = simulate(500, 700, engagements, follows=3000, impressions=impressions)
    assert 0 <= tables["engagements"].height - engagements <= 4
    assert tables["follows"].height == 3000
    assert (
        tables["tweets"].select(pl.coalesce("reply_to_id", "quote_of_id")).null_count().item()
        == 700
    )


@pytest.mark.parametrize("sizes", [{"users": 3}, {"days": 0}, {"users": 20, "follows": 400}])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(Problem, match="users"):
        simulate(**sizes)


def test_the_seed_decides_everything(tables):
    again, other = simulate(), simulate(seed=1)
    for name, table in tables.items():
        assert table.equals(again[name])
        assert not table.equals(other[name])


def test_the_default_network_has_hubs_a_rhythm_and_every_action(tables):
    assert 38_000 < rows_of(tables, "shown").height < 43_000
    assert all(rows_of(tables, action).height > 200 for action in ACTIONS)
    audience = tables["follows"]["followed_id"].value_counts()["count"]
    assert audience.max() > 20 * audience.median()
    hour = tables["engagements"]["at"].dt.hour()
    assert (hour == 18).sum() > 3 * (hour == 6).sum()
    for mark in (r"#\w", r"@user_\d", r"https://example\.org/"):
        assert 0.1 < tables["tweets"]["text"].str.contains(mark).mean() < 0.5


def test_likes_can_be_learnt_but_not_perfectly(tables):
    views = (
        rows_of(tables, "shown")
        .join(rows_of(tables, "like").select(*PAIR, liked=1), on=PAIR, how="left")
        .join(tables["tweets"].select("author_id", tweet_id="id"), on="tweet_id")
        .join(
            tables["follows"].select(user_id="follower_id", author_id="followed_id", follows=1),
            on=["user_id", "author_id"],
            how="left",
        )
        .fill_null(0)
        .sort("at")
    )
    liked = pl.col("liked")
    past = [
        ((liked.cum_sum() - liked + 1) / (liked.cum_count() + 8)).over(key).log()
        for key in ("user_id", "author_id")
    ]
    score = views.select(pl.sum_horizontal(*past, "follows"))
    assert 0.68 < roc_auc_score(views["liked"], score) < 0.9


def test_rings_retweet_together_and_stay_in_one_split(tables):
    bots = tables["labels"].filter(label="bot")
    assert set(bots["split"]) == {"train", "val", "test"}
    assert bots.select("group", "split").n_unique() == bots["group"].n_unique() == 10
    bursts = (
        rows_of(tables, "retweet")
        .join(bots, on="user_id")
        .group_by("group", "tweet_id")
        .agg(pl.len(), span=pl.col("at").max() - pl.col("at").min())
        .filter(pl.col("len") >= 4, pl.col("span") < timedelta(seconds=10))
    )
    assert bursts["group"].n_unique() == 10


def test_csv_files_hold_the_same_tables(tables, tmp_path):
    write_tables(tables, tmp_path / "new")
    for name, table in tables.items():
        assert pl.read_csv(tmp_path / "new" / f"{name}.csv", schema=table.schema).equals(table)
