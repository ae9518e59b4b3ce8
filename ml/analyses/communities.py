"""PageRank and Leiden communities of a network. The same network and seed give the same answer."""

import random

import igraph
import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from graph.snapshot.user_graph import Network

DAMPING = 0.85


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
    found = graph.community_leiden("modularity", weights, resolution)
    members = np.array(found.membership)
    _, first, sizes = np.unique(members, return_index=True, return_counts=True)
    rank = np.argsort(np.lexsort((first, -sizes)))
    return rank[members], found.modularity


def _graph(
    network: Network, edges: pl.DataFrame, *, directed: bool
) -> tuple[igraph.Graph, list[float]]:
    ends = zip(edges["src"].to_list(), edges["dst"].to_list(), strict=True)
    graph = igraph.Graph(len(network.users), ends, directed=directed)
    return graph, edges["weight"].cast(pl.Float64).to_list()
