import numpy as np
import polars as pl
import pytest
import torch
from torch_geometric.loader import NodeLoader

from graph.core.errors import Problem
from graph.snapshot.slice import Slice
from ml.link.gnn.sampler import ACTED, FOLLOWS, REV_ACTED, TemporalSampler
from ml.link.gnn.subgraph import subgraph
from tests.graphs import ms, pairs_of, put, snapshot_of


@pytest.fixture
def snapshot(db):
    put(
        db,
        users=[{"id": "b", "observed_at": at, "followers_count": at} for at in (2, 90_000)],
        tweets=[{"id": t, "author_id": "a", "created_at": at} for t, at in [("s", 0), ("t", 1)]],
        tags=[("s", "x")],
        engagements=[
            ("b", "s", "like", 2),
            ("b", "t", "like", 3),
            ("c", "t", "retweet", 4),
            ("d", "t", "like", 5),
            ("e", "t", "shown", 3),
            ("e", "s", "like"),
        ],
        follows=[("b", "a"), ("c", "a", 5), ("c", "b", 1)],
    )
    return snapshot_of(db)


def sampled(snapshot, batch, edge_type):
    """(seed, source id, target id) for each edge."""
    ids = {"user": snapshot.user_ids, "tweet": snapshot.tweet_ids}
    source, _, target = edge_type
    return [
        (
            int(batch[source].batch[a]),
            ids[source][int(batch[source].n_id[a])],
            ids[target][int(batch[target].n_id[b])],
        )
        for a, b in batch[edge_type].edge_index.T
    ]


def edges(data):
    return {
        (data[source].ids[a], name, data[target].ids[b])
        for source, name, target in data.edge_types
        for a, b in data[source, name, target].edge_index.T
    }


def test_each_pair_gets_its_latest_neighbours_strictly_before_its_time(snapshot):
    sampler = TemporalSampler(snapshot.arrays, {ACTED: [2], REV_ACTED: [2]})
    pairs = pairs_of(snapshot, [("b", "t", 5), ("b", "t", 3), ("nobody", "nothing", 9)])
    (batch,) = sampler.loader(pairs, batch_size=3)
    assert sampled(snapshot, batch, ACTED) == [(0, "c", "t"), (0, "b", "t"), (1, "a", "t")]
    assert sampled(snapshot, batch, REV_ACTED) == [(0, "t", "b"), (0, "s", "b"), (1, "s", "b")]
    assert batch[ACTED].edge_label_index.tolist() == [[0, 1, 2], [0, 1, 2]]


def test_second_hops_keep_the_seeds_time(snapshot):
    sampler = TemporalSampler(snapshot.arrays, {FOLLOWS: [5], REV_ACTED: [1], ACTED: [0, 5]})
    seeds = torch.from_numpy(snapshot.users(pl.Series(["a"]))).long()
    (batch,) = NodeLoader(sampler.skeleton(), sampler, ("user", seeds), torch.tensor([ms(5)]))
    assert sampled(snapshot, batch, FOLLOWS) == [(0, "b", "a")]
    assert sampled(snapshot, batch, ACTED) == [(0, "c", "t"), (0, "b", "t"), (0, "a", "t")]


def test_the_whole_graph_as_hetero_data(snapshot):
    data = subgraph(snapshot)
    assert data.validate()
    assert data.num_edges == len(edges(data)) == 12
    assert data["user"].x[data["user"].ids.index("b"), 0] == 2


def test_a_time_window_keeps_what_cannot_change(snapshot):
    data = subgraph(snapshot, since=ms(4), until=ms(5))
    assert edges(data) == {("c", "retweeted", "t"), ("a", "posted", "t"), ("b", "follows", "a")}
    assert data["user", "retweeted", "tweet"].time.tolist() == [ms(4)]


def test_a_scope_keeps_its_users_and_their_tweets(db, snapshot):
    users = (
        Slice(scope="MATCH (u:User) WHERE u.id IN ['b', 'c'] RETURN u").resolve(snapshot, db).users
    )
    assert edges(subgraph(snapshot, users=users)) == {
        ("b", "liked", "s"),
        ("b", "liked", "t"),
        ("c", "retweeted", "t"),
        ("c", "follows", "b"),
        ("a", "posted", "s"),
        ("a", "posted", "t"),
        ("s", "tagged", "x"),
    }
    assert np.array_equal(subgraph(snapshot, users=users, until=ms(0))["user"].n_id, np.sort(users))
    with pytest.raises(Problem, match="no user"):
        Slice(scope="RETURN 'nobody'").resolve(snapshot, db)
