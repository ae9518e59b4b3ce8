"""Cut a part of a snapshot out as PyG `HeteroData`."""

import numpy as np
import polars as pl
import torch
from torch_geometric.data import HeteroData

from graph.core.schema import ENDS, TIMED_EDGES
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from ml.link import features
from ml.link.features.attributes import READER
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
    `x` as of `until`, with NaN for unknown: `attributes.READER` and `arrays.FACTS`. Edge types are
    Neo4j's in lower case, with `edge_index` int64 [2, edges] and `time` int64, UNDATED if unknown.
    """
    tables, content = snapshot.tables, snapshot.arrays.content

    def timed(name: str) -> pl.DataFrame:
        edges = tables.edges[name]
        if name in TIMED_EDGES:
            return edges
        tweets = edges["dst" if name == "POSTED" else "src"].to_numpy()
        return edges.with_columns(at=content.created_at[tweets])

    everything = since is None and until is None and users is None
    masks = {label: np.full(frame.height, everything) for label, frame in tables.nodes.items()}
    if users is not None:
        masks["User"][users] = True

    def take(name: str, edges: pl.DataFrame) -> pl.DataFrame:
        for label, end in zip(ENDS[name], ("src", "dst"), strict=True):
            masks[label][edges[end].to_numpy()] = True
        return edges

    edges, cut = {}, Cut(since, until, users)
    for name in (*TIMED_EDGES, "POSTED"):
        follows = name == "FOLLOWS"
        user_ends = ("src", "dst") if follows else ("src",)
        edges[name] = take(name, cut.apply(timed(name), users=user_ends, follows=follows))
    # What cannot change about a tweet comes with it, however long ago it was posted.
    chosen = masks["Tweet"].copy()
    for name in [name for name in tables.edges if name not in TIMED_EDGES]:
        rows = timed(name)
        edges[name] = take(name, rows.filter(chosen[rows["dst" if name == "POSTED" else "src"]]))

    data, number = HeteroData(), {label: np.cumsum(mask) - 1 for label, mask in masks.items()}
    for label, mask in masks.items():
        store = data[label.lower()]
        store.n_id = torch.from_numpy(np.flatnonzero(mask))
        store.num_nodes = len(store.n_id)
        store.ids = tables.nodes[label]["key"].filter(mask).to_list()
    for name, rows in edges.items():
        source, target = ENDS[name]
        rows = rows.sort("at", "src", "dst")
        ends = [number[source][rows["src"].to_numpy()], number[target][rows["dst"].to_numpy()]]
        store = data[source.lower(), name.lower(), target.lower()]
        store.edge_index = torch.from_numpy(np.stack(ends))
        store.time = torch.from_numpy(rows["at"].to_numpy(writable=True))

    user_numbers = data["user"].n_id.numpy().astype(np.int32)
    at = np.full(len(user_numbers), snapshot.present() if until is None else until)
    profiles = Pairs(user_numbers, np.full_like(user_numbers, len(snapshot.tweet_ids)), at)
    data["user"].x = torch.from_numpy(features.compute(snapshot.arrays, profiles, READER))
    data["tweet"].x = torch.from_numpy(content.facts[data["tweet"].n_id.numpy()])
    return data
