"""PageRank and Leiden communities of a network. The same network and seed give the same answer."""

import random
from typing import TypedDict, cast

import numpy as np
import polars as pl
lazy import igraph
lazy from threadpoolctl import threadpool_limits

from graph.snapshot.files import Snapshot
from graph.snapshot.user_graph import Network, NetworkFacts

DAMPING = 0.85
# The users and communities that a result lists, and the users that it names in each community.
LISTED, LEADERS = 20, 3


class RankedUser(TypedDict):
    user_id: str
    screen_name: str | None
    pagerank: float
    community: int


class Community(TypedDict):
    community: int
    users: int
    pagerank: float
    top: list[RankedUser]


class NetworkResult(NetworkFacts):
    """A network's largest communities and its users with the highest PageRank."""

    seed: int
    resolution: float
    modularity: float
    community_count: int
    communities: list[Community]
    top_users: list[RankedUser]


def analyze(
    snapshot: Snapshot, network: Network, seed: int, resolution: float
) -> tuple[pl.DataFrame, NetworkResult]:
    """Rank and group the users. The frame has `user_id`, `pagerank` and `community` for each."""
    members, modularity = communities(network, seed, resolution)
    users = (
        snapshot.tables.nodes["User"]
        .select(user_id="key", screen_name="screen_name")[network.users]
        .with_columns(pagerank=pagerank(network), community=members)
    )
    ranked = users.sort("pagerank", descending=True, maintain_order=True)
    largest = (
        ranked.filter(pl.col("community") < LISTED)
        .group_by("community")
        .agg(
            users=pl.len(),
            pagerank=pl.col("pagerank").sum(),
            top=pl.struct(users.columns).head(LEADERS),
        )
    )
    return users.drop("screen_name"), {
        **network.facts(),
        "seed": seed,
        "resolution": resolution,
        "modularity": modularity,
        "community_count": int(members.max()) + 1,
        "communities": cast(list[Community], largest.sort("community").to_dicts()),
        "top_users": cast(list[RankedUser], ranked.head(LISTED).to_dicts()),
    }


def pagerank(network: Network) -> np.ndarray:
    """float64 [users], summing to 1. Rank flows along edges in proportion to their weight."""
    graph, weights = _graph(network, network.edges, directed=network.directed)
    # On several threads the solver's last digits differ from run to run.
    with threadpool_limits(1, "openmp"):
        return np.array(graph.pagerank(weights=weights, damping=DAMPING))


def communities(network: Network, seed: int, resolution: float) -> tuple[np.ndarray, float]:
    """Each user's community, 0 being the largest, and their modularity. Direction is ignored."""
    pairs = (
        network.edges.group_by(
            src=pl.min_horizontal("src", "dst"), dst=pl.max_horizontal("src", "dst")
        )
        .agg(pl.col("weight").sum())
        .sort("src", "dst")
    )
    graph, weights = _graph(network, pairs, directed=False)
    igraph.set_random_number_generator(random.Random(seed))
    clustering = graph.community_leiden("modularity", weights, resolution)
    members = np.array(clustering.membership)
    _, first, sizes = np.unique(members, return_index=True, return_counts=True)
    rank = np.argsort(np.lexsort((first, -sizes)))
    return rank[members], clustering.modularity


def _graph(
    network: Network, edges: pl.DataFrame, *, directed: bool
) -> tuple[igraph.Graph, list[float]]:
    ends = zip(edges["src"].to_list(), edges["dst"].to_list(), strict=True)
    graph = igraph.Graph(len(network.users), ends, directed=directed)
    return graph, edges["weight"].cast(pl.Float64).to_list()
