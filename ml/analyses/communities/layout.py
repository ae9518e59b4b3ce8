"""Where to draw a network's nodes, by igraph's Fruchterman–Reingold layout."""

import random

import numpy as np
lazy import igraph


def layout(size: int, edges: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """float64 [size, 2], from 0 to 1. `edges` is [edges, 2], and `groups` [size] numbers from 0.

    The nodes of a group are drawn together. The same network always looks the same.
    """
    edges = np.unique(np.sort(edges[edges[:, 0] != edges[:, 1]]), axis=0)
    if groups is None:
        groups, pull, weights = np.zeros(size, int), 0.1, np.ones(len(edges))
    else:
        across = np.clip(size * 1.5e-6, 0.003, 0.03)
        pull, weights = 0.6, np.where(groups[edges[:, 0]] == groups[edges[:, 1]], 1, across)
    # A dense network would otherwise shrink to a point.
    weights /= max(len(edges) / size / 3, 1)
    # A hidden node holds each group together, and one more keeps the loose groups from flying off.
    hubs = np.arange(size, size + groups.max() + 1)
    hidden = [np.c_[np.arange(size), hubs[groups]], np.c_[hubs, np.full_like(hubs, hubs[-1] + 1)]]
    graph = igraph.Graph(hubs[-1] + 2, np.concatenate([edges, *hidden]).tolist())
    weights = np.concatenate([weights, np.full(size, pull), np.full(len(hubs), 0.1)])
    igraph.set_random_number_generator(random.Random(0))
    placed = graph.layout_fruchterman_reingold(
        weights.tolist(), niter=300 if size < 5000 else 100, start_temp=size**0.5 / 4
    )
    points = np.array(placed.coords)[:size]
    # A few strays are brought in to the edge, so that they do not take most of the room.
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    points = points.clip(low - (high - low) / 20, high + (high - low) / 20)
    spans = np.ptp(points, axis=0)
    return (points - points.min(axis=0) + (spans == 0) / 2) / np.where(spans, spans, 1)
