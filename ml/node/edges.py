"""The whole graph as typed edges between users, tweets, hashtags and links."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array, sparray

from graph.core.schema import ENDS
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.node.ties import Ends, ties

NODE_TYPES = ("user", "tweet", "hashtag", "link")
# As in PyG: the type of the source, the relation, and the type of the target.
type EdgeType = tuple[str, str, str]


def ids(snapshot: Snapshot, node_type: str) -> pl.Series:
    """The sorted keys of the nodes of one of NODE_TYPES. A node's number is its row."""
    return snapshot.tables.nodes[node_type.capitalize()]["key"]


@once_a_snapshot
def edges(snapshot: Snapshot, /) -> dict[EdgeType, Ends]:
    """The sources and targets of each type of edge, oldest first, in both directions.

    Between users, the relations are those of `ties`. The others are Neo4j's in lower case, and
    their reverses begin with `rev_`. Impressions are left out, since nobody chose them.
    """
    by_type = {("user", name, "user"): ends for name, ends in ties(snapshot).items()}
    for name, rows in snapshot.tables.edges.items():
        if name not in ("FOLLOWS", "SHOWN"):
            source, target = map(str.lower, ENDS[name])
            sources, targets = rows.sort("at", "src", "dst")["src", "dst"]
            ends = by_type[source, name.lower(), target] = sources.to_numpy(), targets.to_numpy()
            by_type[target, f"rev_{name.lower()}", source] = ends[::-1]
    return by_type


def adjacency(snapshot: Snapshot, source: str, target: str, *relations: str) -> csr_array:
    """float32 [sources, targets]: 1 where an edge of `relations`, by default of any, joins them."""
    chosen = (
        ends
        for (start, relation, end), ends in edges(snapshot).items()
        if (start, end) == (source, target) and (relation in relations or not relations)
    )
    rows, columns = np.hstack([np.empty((2, 0), np.int32), *chosen])
    shape = len(ids(snapshot, source)), len(ids(snapshot, target))
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape).sign()


def normalised(links: sparray) -> csr_array:
    """A symmetric adjacency with each entry divided by the roots of its two nodes' degrees."""
    scale = links.sum(axis=1).clip(1) ** -0.5
    return csr_array(links * scale[:, None] * scale)
