import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from examples.simulated.snapshots import snapshot_from
from ml.analyses.anomalies.ranking import rank_accounts
from ml.analyses.anomalies.timing import MIN_GAPS, timing
from tests.graphs import DAY, batch
from tests.ml.analyses.coordination.research import research_tables
from tests.support import needs_shared


def posts(user, times, client=None):
    return [
        {"id": f"{user}-{n}", "author_id": user, "created_at": float(at), "client": client}
        for n, at in enumerate(times)
    ]


def ranked(**tables):
    ranking = rank_accounts(snapshot_from(batch(**tables).tables))
    return {row["user_id"]: row for row in ranking.accounts.to_dicts()}, ranking.summary["signs"]


def test_timing_and_clients():
    rng = np.random.default_rng(0)
    waking = DAY * rng.integers(30, size=300) + rng.uniform(0.6 * DAY, 1.25 * DAY, 300)
    found, signs = ranked(
        tweets=posts("timer", 7 + 3600 * np.arange(100) + rng.uniform(0, 20, 100), "IFTTT")
        + posts("restless", rng.uniform(0, 30 * DAY, 300), "Twitter Web App")
        + posts("person", waking, "Twitter for iPhone")
        + posts("script", [5, 900, 4000, 4500, 90_000], "my_own_app")
        + posts("new", [5, 3605, 7205], "IFTTT")
    )
    assert list(found) == ["timer", "script", "restless", "person"]
    timer, script, person = found["timer"], found["script"], found["person"]
    assert (timer["clockwork"], timer["clockwork_observations"], timer["automation"]) == (1, 99, 1)
    assert min(timer["no_sleep"], found["restless"]["no_sleep"]) > 0.7
    assert (person["score"], person["no_sleep"], person["automation"]) == (0, 0, 0)
    assert (script["clockwork"], script["clockwork_observations"]) == (None, 4)
    assert (script["no_sleep"], script["no_sleep_observations"]) == (None, 3)
    assert (script["creation_burst"], script["creation_burst_observations"]) == (None, 0)
    assert (signs["clockwork"]["verdict"], signs["clockwork"]["measured"]) == ("untested", 3)


def test_dates_without_times_are_no_timer():
    assert ranked(tweets=posts("daily", DAY * np.arange(100)))[0] == {}


@given(st.lists(st.lists(st.integers(1, 10**5), max_size=30), min_size=1, max_size=3))
def test_rhythm_is_each_accounts_own(pauses):
    rows = [row for n, gaps in enumerate(pauses) for row in posts(f"u{n}", np.cumsum([1, *gaps]))]
    found = timing(snapshot_from(batch(tweets=rows).tables))
    for user, gaps in enumerate(pauses):
        gaps = [gap for gap in gaps if gap >= 30]
        assert found.gaps[user] == len(gaps)
        median = np.median(gaps) if len(gaps) >= MIN_GAPS else np.nan
        assert found.median_gap[user] == pytest.approx(median, nan_ok=True)


def population():
    """600 ordinary accounts, 40 at the follow limit (`s`) and 40 made on one day (`b`)."""
    rng = np.random.default_rng(1)
    users = {
        f"{kind}{n}": {
            "id": f"{kind}{n}",
            "following_count": int(rng.integers(1995, 2005) if kind == "s" else rng.integers(900)),
            "created_at": -DAY * (500 if kind == "b" else rng.uniform(0, 1000)),
        }
        for kind, size in (("u", 600), ("s", 40), ("b", 40))
        for n in range(size)
    }
    return list(users.values())


@pytest.mark.parametrize(
    ("bots", "split", "ranks"),
    [("", None, "b"), ("s", None, "s"), ("s", "test", "b"), ("sb", "train", "bs")],
    ids=["no labels", "labels overrule", "test labels stay unseen", "both pass"],
)
def test_only_signs_that_do_not_fail_rank(bots, split, ranks):
    users = population()
    labels = [(u["id"], "bot" if u["id"][0] in bots else "human", split) for u in users if bots]
    found, signs = ranked(users=users, labels=labels)
    assert (signs["following_spike"]["shown"], signs["creation_burst"]["shown"]) == (40, 40)
    assert {user[0] for user, row in found.items() if row["score"]} == set(ranks)


@needs_shared
def test_the_public_verdicts_are_those_of_cresci_2015():
    tables = research_tables("cresci-2015")
    tested = rank_accounts(snapshot_from(tables)).summary["signs"]
    labels = tables.pop("labels")
    blind = rank_accounts(snapshot_from(tables))
    for name, verdict in (("following_spike", "failed"), ("creation_burst", "passed")):
        assert tested[name]["labelled"]
        assert tested[name]["verdict"] == blind.summary["signs"][name]["verdict"] == verdict
    flagged = blind.accounts.filter(pl.col("score") > 0).join(labels, on="user_id")
    assert (flagged.filter(split="test")["label"] == "bot").mean() > 0.9
