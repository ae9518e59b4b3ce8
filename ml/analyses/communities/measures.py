"""Communities and centralities of a network. The same network and seed give the same answer."""

import random

import numpy as np
import polars as pl
lazy import igraph
lazy from threadpoolctl import threadpool_limits

from graph.snapshot.user_graph import Network
lazy from ml.analyses.communities.betweenness import paths_through

DAMPING = 0.85
# Betweenness visits every edge once from each source, so a large network gets a sample of sources.
EDGE_VISITS, MIN_SOURCES = 100_000_000, 32


def measure(network: Network, seed: int = 0, resolution: float = 1) -> tuple[pl.DataFrame, float]:
    """The users' measures, and the communities' modularity. Nothing is stored.

    The frame has a row for each of `network.users`: `pagerank`, `community`, `betweenness` and
    `core`, which is the largest k whose k-core holds the user. Only PageRank heeds direction.
    """
    pairs = _pairs(network)
    graph, weights = _graph(network, pairs, directed=False)
    members, modularity = _leiden(graph, weights, seed, resolution)
    measures = {
        "pagerank": pagerank(network),
        "community": members,
        "betweenness": _betweenness(network, pairs, seed),
        "core": graph.coreness(),
    }
    return pl.DataFrame(measures), modularity


def pagerank(network: Network) -> np.ndarray:
    """float64 [users], summing to 1. Rank flows along edges in proportion to their weight."""
    graph, weights = _graph(network, network.edges, directed=network.directed)
    # On several threads the solver's last digits differ from run to run.
    with threadpool_limits(1, "openmp"):
        return np.array(graph.pagerank(weights=weights, damping=DAMPING))


def communities(network: Network, seed: int, resolution: float) -> tuple[np.ndarray, float]:
    """Each user's community, 0 being the largest, and their modularity. Direction is ignored."""
    return _leiden(*_graph(network, _pairs(network), directed=False), seed, resolution)


def betweenness_sources(network: Network) -> int:
    """From how many users betweenness follows the shortest paths. It is exact if from all."""
    affordable = EDGE_VISITS // (len(network.users) + network.edges.height)
    return min(len(network.users), max(affordable, MIN_SOURCES))


def _betweenness(network: Network, pairs: pl.DataFrame, seed: int) -> np.ndarray:
    """float64 [users]: the share of the shortest paths between others that pass each user."""
    users, sources = len(network.users), betweenness_sources(network)
    sample = np.sort(random.Random(seed).sample(range(users), sources))
    paths = paths_through(users, pairs["src"].to_numpy(), pairs["dst"].to_numpy(), sample)
    return np.minimum(paths * users / sources / max((users - 1) * (users - 2), 1), 1)


def _leiden(
    graph: igraph.Graph, weights: list[float], seed: int, resolution: float
) -> tuple[np.ndarray, float]:
    igraph.set_random_number_generator(random.Random(seed))
    clustering = graph.community_leiden("modularity", weights, resolution)
    members = np.array(clustering.membership)
    _, first, sizes = np.unique(members, return_index=True, return_counts=True)
    rank = np.argsort(np.lexsort((first, -sizes)))
    return rank[members], clustering.modularity


def _pairs(network: Network) -> pl.DataFrame:
    """The edges without direction, one for each pair of users."""
    return (
        network.edges.group_by(
            src=pl.min_horizontal("src", "dst"), dst=pl.max_horizontal("src", "dst")
        )
        .agg(pl.col("weight").sum())
        .sort("src", "dst")
    )


def _graph(
    network: Network, edges: pl.DataFrame, *, directed: bool
) -> tuple[igraph.Graph, list[float]]:
    ends = zip(edges["src"].to_list(), edges["dst"].to_list(), strict=True)
    graph = igraph.Graph(len(network.users), ends, directed=directed)
    return graph, edges["weight"].cast(pl.Float64).to_list()
