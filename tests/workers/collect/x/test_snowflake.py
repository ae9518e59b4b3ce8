"""Ids, shares and plans, which need no server."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from app.cli.views.collect.x import expanded
from graph.core.errors import Problem
from graph.ingest.formats.id_lists import read_ids
from tests.support import SHARED, Cli, needs_shared
from tests.workers.collect.x.simulator.world import LARGE, World
from tests.workers.collect.x.support import PAST, THESIS
from workers.collect.x import snowflake
from workers.collect.x.links import post_id, user_id
from workers.collect.x.settings import XSettings
from workers.collect.x.shares import Shares, estimate, plan, read_shares
from workers.collect.x.stats import stats
from workers.collect.x.stream import pause

HEADER = "datacenter,worker,sequence,percent_of_tweets\n"


def test_an_id_from_xs_own_manual():
    assert snowflake.decode("1228393702244134912") == {
        "id": "1228393702244134912",
        "time": "2020-02-14T19:00:55.723Z",
        "millisecond": 723,
        "datacenter": 11,
        "worker": 11,
        "sequence": 0,
        "in_sampled_stream": False,
    }


@pytest.mark.parametrize("id", ["20", "29700859247", "9999999999999999999"])
def test_other_numbers_are_not_decoded(id):
    with pytest.raises(Problem):
        snowflake.decode(id)


@given(st.sets(st.integers(0, 2**22 - 1), min_size=1, max_size=5), st.integers(0, 50), st.data())
def test_guesses_are_distinct_and_take_the_best_triplets_whole(triplets, length, data):
    triplets, times = np.array(list(triplets)), PAST + 3 * np.arange(length)
    count = data.draw(st.integers(0, 300))
    ids, places = snowflake.guess(triplets, times, count)
    assert len(set(ids)) == len(ids) == min(count, len(triplets) * length)
    assert (snowflake.triplet_of(ids) == triplets[places]).all()
    assert set(snowflake.time_of(ids)) <= set(times)
    assert set(np.bincount(places)[:-1]) <= {length}


@needs_shared
def test_the_thesis_table():
    shares = read_shares(SHARED / "data" / "snowflake-shares-2022.csv")
    for percent, tokens in THESIS.items():
        assert abs(plan(shares, percent, 900)["tokens"] - tokens) <= 2


def test_a_plan_covers_its_last_triplet_in_part_and_starts_no_server(tmp_path):
    (table := tmp_path / "shares.csv").write_text(f"{HEADER}1,0,1,1\n1,0,0,2\n")
    cli = Cli(tmp_path / "home")
    options = ("collect", "plan", "--shares", table, "--requests-per-window", 900)
    assert json.loads(cli(*options, "--coverage", 2.25, "--json").stdout) == {
        "coverage": 2.25,
        "tokens": 13,
        "triplets": 1.25,
        "requests_per_second": 12.5,
        "tweets_per_day": 11_664_000,
        "cost_per_day": 58_320,
        "most_cost_per_day": 174_960,
    }
    assert not cli.home.exists()
    assert plan(read_shares(table), 3, 900)["tokens"] == 20
    with pytest.raises(Problem, match="hold 3%"):
        plan(read_shares(table), 3.1, 900)


@given(st.lists(st.floats(1e-5, 0.05), min_size=1, max_size=20), st.floats(0.01, 1))
def test_the_triplets_that_a_coverage_needs_give_it(values, part):
    shares = Shares.ranked(dict(enumerate(values)))
    percent = 100 * part * sum(values)
    assert shares.coverage(shares.needed(percent)) == pytest.approx(percent)


def test_shares_as_a_spreadsheet_saves_them(tmp_path):
    text = "\ufeffShares\r\n\r\nDatacenter;Worker;Sequence;Percent of tweets\r\n1;2;3;0,25 %\r\n"
    (tmp_path / "s.csv").write_text(text)
    assert plan(read_shares(tmp_path / "s.csv"), 0.25, 900)["tokens"] == 10


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("32,0,0,1", "datacenter must"),
        ("1,0.5,0,1", "worker must"),
        ("1,0,0,-1", "percent_of_tweets must"),
        ("1,0,0,", "percent_of_tweets must"),
        ("1,0,0,1\n1,0,0,2", "Row 2 .* repeats"),
        ("1,0,0,70\n1,0,1,70", "add up to 140"),
        ("", "no triplet"),
    ],
)
def test_bad_shares_are_refused(tmp_path, rows, reason):
    (tmp_path / "s.csv").write_text(HEADER + rows)
    with pytest.raises(Problem, match=reason):
        read_shares(tmp_path / "s.csv")


def test_a_windows_sample_keeps_its_promise():
    world = World(LARGE)
    sample = world.between(PAST - 600_000, PAST, world.sampled)
    shares = estimate(Counter(snowflake.triplet_of(sample).tolist()))
    posts = world.between(PAST, PAST + 10_000)
    for percent in (5, 20, 50, 90):
        count = round(shares.needed(percent) * 10_000)
        ids, _ = snowflake.guess(shares.triplets, np.arange(PAST, PAST + 10_000), count)
        assert 100 * np.isin(posts, ids).mean() == pytest.approx(percent, rel=0.05)


def test_stats_show_an_outage_and_the_streams_milliseconds():
    world = World(outage=PAST + 60_000)
    ids = world.between(PAST, PAST + 120_000, world.sampled)
    found = stats(ids, 60_000)
    assert [[d["datacenter"] for d in t["datacenters"]] for t in found["over_time"]] == [
        [10, 11, 13],
        [10, 11],
    ]
    assert found["sampled_milliseconds"] == [657, 666]
    assert sum(found["milliseconds"][657:667]) == found["tweets"] == len(ids)
    assert found["sequences"][0]["tweets"] == (ids % 4096 == 0).sum()
    assert found["sequences"][-1]["cumulative_percent"] == 100
    assert len(found["servers"]) == 5
    assert stats(world.between(PAST, PAST + 2000))["sampled_milliseconds"] is None


@pytest.mark.parametrize(
    "text",
    [
        "11\n12\n11\n",
        '\ufeff# mine\r\n"11"\r\n\r\n 12 ,\r\n',
        "Posts\n\nuser_id;Tweet ID\n5;11\n6;'12\n",
        "id\n11\n12.0",
    ],
)
def test_lists_of_ids(tmp_path, text):
    (tmp_path / "ids").write_text(text)
    assert read_ids(tmp_path / "ids", ("tweet_id", "id")) == ["11", "12"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("11\n1.22839E+18\n", "line 2.*rounded"),
        ("1228393702244130000\n", "--trust-ids"),
        ("11,5\n12,6\n", "more than an id"),
        ("\n", "no ids"),
    ],
)
def test_bad_lists_of_ids(tmp_path, text, reason):
    (tmp_path / "ids").write_text(text)
    with pytest.raises(Problem, match=reason):
        read_ids(tmp_path / "ids", ("id",))


def test_an_unknown_heading_is_not_bought_as_a_handle(tmp_path):
    (tmp_path / "ids").write_text("accounts\n11\n12\n")
    with pytest.raises(Problem, match="starts with 'accounts'"):
        expanded(str(tmp_path / "ids"), ("user_id",), trust_ids=False)


def test_ids_as_people_paste_them():
    assert post_id("https://mobile.twitter.com/user_a/status/12/photo/1?s=20") == "12"
    assert [user_id(text, True) for text in ("12", "@12", "User_A", "x.com/user_a?s=1")] == [
        *("12", "@12", "@user_a", "@user_a")
    ]
    for text in ("12,13", "../me", "١٢", "1" * 20):
        with pytest.raises(Problem):
            post_id(text)


def test_guessing_and_donation_each_need_a_permit_away_from_loopback(monkeypatch):
    """Only the settings are asked; nothing is called."""
    with pytest.raises(Problem, match="FLOCKGRAPH_X_PERMITS=guessing"):
        XSettings().require("guessing")
    assert XSettings(api_url="http://127.0.0.1:1").allows("donation")
    monkeypatch.setenv("FLOCKGRAPH_X_PERMITS", "Guessing, ")
    assert [XSettings().allows(permit) for permit in ("guessing", "donation")] == [True, False]
    with pytest.raises(ValidationError, match="https://"):
        XSettings(api_url="http://example.org")


def test_the_stream_backs_off_as_x_prescribes():
    assert [pause(None, n) for n in (0, 1, 2, 999)] == [0, 0.25, 0.5, 16]
    assert [pause(503, n) for n in (0, 1, 999)] == [5, 10, 320]
    assert [pause(429, n) for n in (0, 1)] == [60, 120]
