"""Cut a part of a snapshot out as PyG `HeteroData`."""

import numpy as np
import polars as pl
import torch
from torch_geometric.data import HeteroData

from graph.core.schema import ENDS, TIMED_EDGES, UNDATED
from graph.snapshot.files import Snapshot
from ml.link import features
from ml.link.features.standing import READER
from ml.link.pairs import Pairs


def subgraph(
    snapshot: Snapshot,
    *,
    since: int | None = None,
    until: int | None = None,
    users: np.ndarray | None = None,
) -> HeteroData:
    """The edges with `since <= time < until`, in epoch milliseconds, and the nodes that they touch.

    With `users` (numbers in the snapshot): what those posted and engaged with, those tweets'
    authors, targets and entities, and the follows among them. With no argument: the whole graph.

    Nodes have `ids`, and `n_id`, their numbers in the snapshot. Users and tweets have a float32
    `x` as of `until`, with NaN for unknown: `standing.READER` and `arrays.FACTS`. Edge types are
    Neo4j's in lower case, with `edge_index` int64 [2, edges] and `time` int64, UNDATED if unknown.
    """
    tables, content = snapshot.tables, snapshot.arrays.content

    def in_window(name: str, edges: pl.DataFrame) -> pl.DataFrame:
        # A follow without a time has always existed; an engagement without one is no feature.
        if name == "FOLLOWS":
            always, time = pl.col("at") == UNDATED, pl.col("at") - pl.col("flag")
        else:
            always, time = pl.lit(False), pl.col("at")
        if since is None and until is None:
            return edges
        low, high = UNDATED + 1 if since is None else since, -UNDATED if until is None else until
        return edges.filter(always | ((pl.col("at") >= low) & (time < high)))

    def timed(name: str) -> pl.DataFrame:
        edges = tables.edges[name]
        if name in TIMED_EDGES:
            return edges
        tweets = edges["dst" if name == "POSTED" else "src"].to_numpy()
        return edges.with_columns(at=content.created_at[tweets])

    everything = since is None and until is None and users is None
    kept = {label: np.full(frame.height, everything) for label, frame in tables.nodes.items()}
    scope = np.ones_like(kept["User"])
    if users is not None:
        scope = np.isin(np.arange(len(scope)), users)
        kept["User"] |= scope

    def take(name: str, edges: pl.DataFrame) -> pl.DataFrame:
        for label, end in zip(ENDS[name], ("src", "dst"), strict=True):
            kept[label][edges[end].to_numpy()] = True
        return edges

    edges = {}
    for name in (*TIMED_EDGES, "POSTED"):
        found = in_window(name, timed(name))
        inside = scope[found["src"].to_numpy()]
        if name == "FOLLOWS":
            inside &= scope[found["dst"].to_numpy()]
        edges[name] = take(name, found.filter(inside))
    # What cannot change about a tweet comes with it, however long ago it was posted.
    chosen = kept["Tweet"].copy()
    for name in [name for name in tables.edges if name not in TIMED_EDGES]:
        found = timed(name)
        edges[name] = take(name, found.filter(chosen[found["dst" if name == "POSTED" else "src"]]))

    data, number = HeteroData(), {label: np.cumsum(mask) - 1 for label, mask in kept.items()}
    for label, mask in kept.items():
        store = data[label.lower()]
        store.n_id = torch.from_numpy(np.flatnonzero(mask))
        store.num_nodes = len(store.n_id)
        store.ids = tables.nodes[label]["key"].filter(mask).to_list()
    for name, found in edges.items():
        source, target = ENDS[name]
        found = found.sort("at", "src", "dst")
        ends = [number[source][found["src"].to_numpy()], number[target][found["dst"].to_numpy()]]
        store = data[source.lower(), name.lower(), target.lower()]
        store.edge_index = torch.from_numpy(np.stack(ends))
        store.time = torch.from_numpy(found["at"].to_numpy(writable=True))

    people = data["user"].n_id.numpy().astype(np.int32)
    at = np.full(len(people), snapshot.present() if until is None else until)
    profiles = Pairs(people, np.full_like(people, len(snapshot.tweet_ids)), at)
    data["user"].x = torch.from_numpy(features.compute(snapshot.arrays, profiles, READER))
    data["tweet"].x = torch.from_numpy(content.facts[data["tweet"].n_id.numpy()])
    return data
