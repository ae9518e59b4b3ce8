from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from graph.core.clock import iso
from graph.core.errors import Problem
from graph.forgetting import Ids
from graph.results import communities, stale_runs
from graph.snapshot import user_graph
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.slice import Slice
from ml.analyses.communities.layout import layout
from tests.graphs import dump, ms, put, snapshot_of, values
from tests.ml.analyses.communities.support import BAKERS, PAIRS, SAILORS, analyze, put_circles
from workers.forget import erase


@pytest.fixture
def run(db):
    put_circles(db)
    return analyze(db)["run"]


def members_of(db, community):
    snapshot = snapshot_of(db)
    return set(snapshot.user_ids[Slice(community=community).resolve(snapshot, db).users])


def test_each_community_is_described(db, run, api):
    db.write("MATCH (u:User) WHERE u.id IN ['b1', 'b3'] SET u.bot_score = 0.9")
    listed = api["reader"].get("/networks/latest/communities").json()
    assert [one["users"] for one in listed["communities"]] == [12, 8] + [2] * PAIRS
    bakers, sailors = listed["communities"][:2]
    words = [[one[kind] for kind in ("terms", "hashtags", "domains")] for one in (bakers, sailors)]
    assert words == [
        [["sourdough"], ["bread"], ["oven.example"]],
        [["regatta"], ["sail"], ["sea.example"]],
    ]
    assert {id[0] for id in bakers["tweet_ids"]} == {"b"}
    counts = ("posts", "retweets", "inside", "outside", "bots", "assessed")
    assert [bakers[name] for name in counts] == [12, 45, 44, 1, 2, 4]
    assert bakers["ties"] == [{"community": 1, "name": None, "weight": 1}]
    assert sum(sailors["timeline"]["counts"]["retweet"]) == 28
    brokers = api["reader"].get(f"/networks/{run}/members?by=betweenness&limit=2").json()
    assert {user["user_id"] for user in brokers["members"]} == {"b0", "s0"}
    assert api["reader"].get(f"/networks/{run}/communities/27").status_code == 404


def test_runs_stand_side_by_side_and_a_repeat_keeps_the_names(db, run, api):
    address = f"/networks/{run}/communities"
    assert api["reader"].put(f"{address}/0", json={"name": "x"}).status_code == 403
    assert (
        api["writer"].put(f"{address}/1", json={"name": " The  crew"}).json()["name"] == "The crew"
    )
    assert "has that name" in api["writer"].put(f"{address}/0", json={"name": "the CREW"}).text
    communities.rename(db, run, 2, "A pair")
    assert members_of(db, "the crew") == members_of(db, f"{run}:1") == set(SAILORS)
    for wrong in ("nobody", "latest:0", f"{run}:99", "gone:0"):
        with pytest.raises(Problem):
            members_of(db, wrong)

    bread = analyze(db, hashtags=["bread"])["run"]
    written = values(db, "MATCH (u:User) WHERE u.community IS NOT NULL RETURN u.id")
    assert {id for (id,) in written} == set(BAKERS)
    # The crew becomes the largest, and takes in the named pair.
    fans = [f"new{n}" for n in range(10)] + ["x0", "y0"]
    put(db, engagements=[(fan, f"s{n}-0", "retweet", 7000) for fan in fans for n in range(4)])
    again = analyze(db)
    assert [one["id"] for one in communities.RUNS.runs(db)] == [again["run"], bread]
    assert (communities.names(db, again["run"]), again["lost_names"]) == (
        {0: "The crew"},
        ["A pair"],
    )

    assert stale_runs.about(db, ["s0"]) == [again["run"]]
    stale_runs.remove(db, [again["run"], bread])
    assert values(db, "MATCH (n:Community|NetworkRun) RETURN n") == []


def test_forgetting_reaches_the_terms(db, run, cli, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    communities.rename(db, run, 0, "Bakers")
    erase(db, Ids(SAILORS, []))
    assert [line for line in dump(db) if "regatta" in line or "s1-0" in line] == []
    assert members_of(db, "Bakers") == set(BAKERS)


def test_shared_items_tie_their_users_and_hubs_are_bounded(db, monkeypatch):
    uses = {"rare": range(4), "odd": range(2, 7), "hub": range(20), "all": range(41)}
    tweets = [{"id": f"t{n}", "author_id": f"u{n:02}", "created_at": n} for n in range(41)]
    put(
        db,
        tweets=tweets,
        tags=[(f"t{n}", tag) for tag, users in uses.items() for n in users],
        links=[("t0", "https://a.example/", "a.example")],
        engagements=[("u05", "t0", "retweet", 99)],
    )
    snapshot = snapshot_of(db)
    links = NetworkRequest(network="shared-link").build(db, snapshot)
    assert (list(snapshot.user_ids[links.users]), links.directed) == (["u00", "u05"], False)
    assert links.edges.rows() == [(0, 1, 1, ms(99), ms(99))]

    request = NetworkRequest(network="co-hashtag", until=iso(ms(50)))
    pairs = Counter(pair for users in uses.values() for pair in combinations(users, 2))
    edges = request.build(db, snapshot).edges
    assert {(a, b): weight for a, b, weight, *_ in edges.rows()} == pairs

    monkeypatch.setattr(user_graph, "NEIGHBOURS", 3)
    bounded = request.build(db, snapshot)
    assert bounded.left_out == {"too_common": 41 * 20, "at_hubs": 190 - 60}
    assert bounded.edges["weight"].sum() == 6 + 10 + 60


def test_a_layout_repeats_and_keeps_communities_apart():
    groups, random = np.arange(900) % 3, np.random.default_rng(0)
    ends = random.integers(0, 900, (12_000, 2))
    edges = ends[(groups[ends[:, 0]] == groups[ends[:, 1]]) | (random.random(12_000) < 0.1)]
    points = layout(900, edges, groups)
    assert np.array_equal(points, layout(900, edges, groups))
    centres = np.array([points[groups == n].mean(axis=0) for n in range(3)])
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    assert (nearest == groups).mean() > 0.98
    assert layout(1, np.zeros((1, 2), int)).tolist() == [[0.5, 0.5]]
