"""With discounting on, rings are found and crowds are not. All data here is simulated."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from examples.simulated.rings import Ring, plant_rings, plant_viral_post
from examples.simulated.snapshots import snapshot_from
from graph.ingest.simulate import simulate
from ml.analyses.coordination import matches
from ml.analyses.coordination.detection import find_network
from ml.analyses.coordination.pair_statistics import EXACT_HITS, _poisson_binomial_tail
from ml.analyses.coordination.search import Search
from tests.graphs import DAY, batch

RINGS = [
    Ring(size=5, campaigns=7),
    Ring(size=30, campaigns=12, turnout=0.75, spread=30, private=True),
    Ring("link", size=10, campaigns=6, spread=45),
    Ring("hashtags", size=7, campaigns=10, turnout=0.8, spread=5),
    Ring("reply", size=12, campaigns=8, spread=20, private=True),
    Ring("text", size=2, campaigns=9),
]


def background(seed):
    return simulate(800, engagements=25_000, impressions=False, bots=False, seed=seed)


def found_in(tables, **options):
    return find_network(snapshot_from(tables), Search(**options))


def assert_finds(found, rings):
    truth = {pair for ring in rings for pair in combinations(sorted(ring), 2)}
    pairs = set(found.edges.select("source", "target").rows())
    assert len(pairs & truth) >= 0.9 * max(len(pairs), len(truth))
    members, planted = set(found.members["user_id"]), set().union(*rings)
    assert len(members & planted) >= 0.9 * max(len(members), len(planted))
    assert found.groups.height == len(rings)


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_planted_rings_are_found_beside_viral_posts(seed):
    tables, rings = plant_rings(background(seed), RINGS, seed)
    for post in range(3):
        tables = plant_viral_post(tables, 500, 600, post)
    found = found_in(tables)
    assert_finds(found, rings)
    assert (found.edges["expected"] < found.edges["weight"] / 2).all()
    assert found_in(tables, discount=False).edges.height > 5 * found.edges.height


def test_the_simulators_own_rings_are_found():
    tables = simulate(600, seed=14)
    rings = tables["labels"].filter(label="bot").group_by("group").agg("user_id")["user_id"]
    assert_finds(found_in(tables), [set(ring) for ring in rings])


@pytest.mark.parametrize(("seed", "window"), [(15, "60s"), (16, "10m"), (17, "1h")])
def test_no_rings_give_no_groups(seed, window):
    assert found_in(background(seed), window=window).groups.height == 0


@pytest.mark.parametrize(
    ("fans", "posts", "seconds"), [(25, 40, 500), (400, 8, 300), (1500, 3, 30)]
)
@pytest.mark.slow
def test_a_faithful_audience_is_no_ring(fans, posts, seconds):
    tables = background(18)
    for post in range(posts):
        tables = plant_viral_post(tables, fans, seconds, post)
    assert found_in(tables, kinds=["retweet"]).groups.height == 0


def test_busy_accounts_with_the_same_hours_are_no_ring():
    rng = np.random.default_rng(19)
    posts = [
        {"id": f"{user}{n}", "author_id": user, "text": "#news #live", "created_at": at}
        for user in "abc"
        for n, at in enumerate(DAY * rng.integers(20, size=600) + rng.uniform(0, DAY / 4, 600))
    ]
    tables = batch(tweets=posts).tables
    assert found_in(tables, discount=False).edges["weight"].min() > 50
    assert found_in(tables).groups.height == 0


@pytest.mark.parametrize(("pause", "groups"), [(1, 0), (DAY, 1)])
def test_matches_in_one_sitting_are_one_coincidence(pause, groups):
    rows = [(user, f"t{n}", "retweet", n * pause) for user, n in product("ab", range(6))]
    tables, extra = background(20), batch(engagements=rows).tables["engagements"]
    tables["engagements"] = pl.concat([tables["engagements"], extra], how="diagonal")
    assert found_in(tables, kinds=["retweet"]).groups.height == groups


@pytest.mark.parametrize("discount", [True, False])
def test_a_viral_post_is_never_listed_pair_by_pair(monkeypatch, discount):
    # The crowd also retweets a slow post, so that none of it can be left out beforehand.
    tables, rings = plant_rings(background(21), [Ring()], 21)
    tables = plant_viral_post(plant_viral_post(tables, 100_000, 180, 0), 100_000, 90 * DAY, 1)
    monkeypatch.setattr(matches, "ALL_MATCHES", 5 * 100_000)
    found = found_in(tables, kinds=["retweet"], discount=discount)
    assert rings[0] <= set(found.members["user_id"])
    assert (set(found.members["user_id"]) == rings[0]) == discount


@given(st.lists(st.floats(0, 1), min_size=1, max_size=7), st.integers(1, 7))
def test_the_poisson_binomial_tail_sums_every_outcome(chances, hits):
    exact = sum(
        np.prod(np.where(outcome, chances, 1 - np.array(chances)))
        for outcome in product([0, 1], repeat=len(chances))
        if sum(outcome) >= hits
    )
    found = _poisson_binomial_tail(np.array(chances), len(chances), hits, np.empty(EXACT_HITS))
    assert found == pytest.approx(exact if hits > sum(chances) else 1)


@pytest.mark.parametrize("hits", [70, 200])
def test_a_long_tail_is_bounded_from_above(hits):
    exact = binom.sf(hits - 1, 200, 0.2)
    assert (
        0.999 * exact
        < _poisson_binomial_tail(np.full(200, 0.2), 200, hits, np.empty(EXACT_HITS))
        < 20 * exact
    )
