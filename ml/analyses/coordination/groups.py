"""Groups are the connected components of the pairs."""

import igraph
import numpy as np
import polars as pl


def components(pairs: pl.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The connected components of the pairs `a`, `b`.

    Returns the distinct users, sorted; each pair's two places among them, flat as [2 * pairs]; and
    each user's component.
    """
    users, ends = np.unique(pairs.select("a", "b").to_numpy().ravel(), return_inverse=True)
    links = zip(ends[::2].tolist(), ends[1::2].tolist(), strict=True)
    component = np.array(igraph.Graph(len(users), links).connected_components().membership, int)
    return users, ends, component


def grouped(pairs: pl.DataFrame, ids: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The edges, members and groups of a `CoordinationNetwork`, from the pairs of all kinds."""
    users, ends, component = components(pairs)
    weight = np.bincount(ends, np.repeat(pairs["weight"].to_numpy(), 2)).astype(np.int64)
    size = np.bincount(component)
    order = np.lexsort((-np.bincount(component, weight), -size))
    group = np.argsort(order)[component] + 1

    edges = (
        pairs.with_columns(group=group[ends[::2]])
        .sort("group", -pl.col("weight"), "a", "b", "kind")
        .select(
            pl.lit(ids).gather("a").alias("source"),
            pl.lit(ids).gather("b").alias("target"),
            "kind",
            "weight",
            pl.col("expected").round_sig_figs(4),
            "group",
        )
    )
    members = pl.DataFrame({"user_id": ids.gather(users), "weight": weight, "group": group})
    groups = edges.group_by(number="group", maintain_order=True).agg(
        pl.col("weight").sum(), edges=pl.len(), kinds=pl.col("kind").unique().sort()
    )
    return (
        edges,
        members.sort("group", -pl.col("weight"), maintain_order=True),
        groups.with_columns(size=size[order]),
    )
