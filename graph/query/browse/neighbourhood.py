"""The accounts closest to a user, and the ties among them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES
from graph.ingest.batch import ACTIONS
from graph.query.browse import cards
from graph.snapshot.files import Snapshot

Wanted = Callable[[np.ndarray, np.ndarray], np.ndarray]


def neighbourhood(snapshot: Snapshot, user_id: str, limit: int) -> dict[str, Any]:
    """In each direction, the `limit` strongest interactions and best-followed follows."""
    user = cards.row_of(snapshot, "User", user_id)
    follows = snapshot.arrays.follows
    own = _interactions(snapshot, lambda src, dst: (src == user) | (dst == user))

    def strongest(mine: str, other: str) -> np.ndarray:
        totals = own.filter(pl.col(mine) == user).group_by(other).agg(pl.sum("weight"))
        return totals.sort("weight", other, descending=[True, False])[other].head(limit).to_numpy()

    def best_followed(others: np.ndarray) -> np.ndarray:
        found = pl.DataFrame({"row": others, "fame": cards.degrees(follows.of_dst, others)})
        best = found.filter(pl.col("row") != user).bottom_k(limit, by=[-pl.col("fame"), "row"])
        return best.sort(-pl.col("fame"), "row")["row"].to_numpy()

    def edges_of(index: Any) -> np.ndarray:
        return np.asarray(index.items[index.start[user] : index.start[user + 1]])

    lists = {
        "engages_with": strongest("src", "dst"),
        "engaged_by": strongest("dst", "src"),
        "following": best_followed(follows.dst[edges_of(follows.of_src)]),
        "followers": best_followed(follows.src[edges_of(follows.of_dst)]),
    }
    members = np.unique(np.concatenate([[user], *lists.values()]))
    inside = np.zeros(len(snapshot.user_ids) + 1, bool)
    inside[members] = True
    followed = snapshot.tables.edges["FOLLOWS"].filter(
        pl.col("src").is_in(members), pl.col("dst").is_in(members), pl.col("src") != pl.col("dst")
    )
    ties = pl.concat(
        [
            _interactions(snapshot, lambda src, dst: inside[src] & inside[dst]),
            followed.select("src", "dst", kind=pl.lit("follow"), weight=pl.lit(1, pl.UInt32)),
        ]
    ).sort("src", "dst", "kind")
    ids = snapshot.user_ids
    return {
        "users": cards.users(snapshot, members),
        "ties": ties.select(
            "kind", "weight", source=ids.gather(ties["src"]), target=ids.gather(ties["dst"])
        ).to_dicts(),
        **{name: ids.gather(rows).to_list() for name, rows in lists.items()},
    }


def _interactions(snapshot: Snapshot, wanted: Wanted) -> pl.DataFrame:
    """From who acted or mentioned to who wrote or was mentioned, weighing the number of tweets."""
    author, nobody = snapshot.arrays.content.author, len(snapshot.user_ids)
    parts = []
    for kind, name in {**{a: ACTION_EDGES[a] for a in ACTIONS}, "mention": "MENTIONS"}.items():
        src, dst = (snapshot.tables.edges[name][end].to_numpy() for end in ("src", "dst"))
        src, dst = (author[src], dst) if kind == "mention" else (src, author[dst])
        kept = wanted(src, dst) & (src != dst) & (src != nobody) & (dst != nobody)
        pairs = pl.DataFrame({"src": src[kept], "dst": dst[kept]})
        parts.append(pairs.with_columns(kind=pl.lit(kind)))
    return pl.concat(parts).group_by("src", "dst", "kind").len("weight")
