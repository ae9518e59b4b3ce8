"""The accounts closest to a user, and the ties among them."""

from collections.abc import Callable
from typing import TypedDict, cast

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.batch import ACTIONS, TIME
from graph.query.browse import cards
from graph.snapshot.files import Snapshot

# Takes the sources and targets of edges, and gives the mask of those to keep.
type EdgeFilter = Callable[[np.ndarray, np.ndarray], np.ndarray]
_DATED = pl.when(pl.col("at") != UNDATED).then("at")


class Tie(TypedDict):
    """`start` and `end` are the first and the last known time. A follow has no end."""

    source: str
    target: str
    kind: str
    weight: int
    start: str | None
    end: str | None


class Neighbourhood(TypedDict):
    """The last four list ids of `users`, closest first."""

    users: list[cards.UserCard]
    ties: list[Tie]
    engages_with: list[str]
    engaged_by: list[str]
    following: list[str]
    followers: list[str]


def neighbourhood(snapshot: Snapshot, user_id: str, limit: int) -> Neighbourhood:
    """In each direction, the `limit` strongest interactions and best-followed follows."""
    user = cards.row_of(snapshot, "User", user_id)
    follows = snapshot.arrays.follows
    interactions = _interactions(snapshot, lambda src, dst: (src == user) | (dst == user))

    def strongest(end: str, other: str) -> np.ndarray:
        totals = interactions.filter(pl.col(end) == user).group_by(other).agg(pl.sum("weight"))
        return totals.sort("weight", other, descending=[True, False])[other].head(limit).to_numpy()

    def best_followed(others: np.ndarray) -> np.ndarray:
        accounts = pl.DataFrame({"row": others, "followers": cards.reach(snapshot, "User", others)})
        best = accounts.filter(pl.col("row") != user).bottom_k(
            limit, by=[-pl.col("followers"), "row"]
        )
        return best.sort(-pl.col("followers"), "row")["row"].to_numpy()

    lists = {
        "engages_with": strongest("src", "dst"),
        "engaged_by": strongest("dst", "src"),
        "following": best_followed(follows.dst[follows.of_src.of(user)]),
        "followers": best_followed(follows.src[follows.of_dst.of(user)]),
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
            followed.select("src", "dst", kind=pl.lit("follow"), weight=1, start=_DATED),
        ],
        how="diagonal_relaxed",
    ).sort("src", "dst", "kind")
    ids = snapshot.user_ids
    period = pl.col("start", "end").cast(TIME).dt.to_string("%FT%T%.fZ")
    ties = ties.select(
        "kind", "weight", period, source=ids.gather(ties["src"]), target=ids.gather(ties["dst"])
    )
    result = {"users": cards.users(snapshot, members), "ties": ties.to_dicts()}
    return cast(Neighbourhood, result | {n: ids.gather(r).to_list() for n, r in lists.items()})


def _interactions(snapshot: Snapshot, keep: EdgeFilter) -> pl.DataFrame:
    """Engagements and mentions between users, with `src`, `dst` and the fields of a `Tie`.

    `src` engaged with or mentioned `dst`, in `weight` tweets.
    """
    author, nobody = snapshot.arrays.content.author, len(snapshot.user_ids)
    parts = []
    for kind, name in {**{a: ACTION_EDGES[a] for a in ACTIONS}, "mention": "MENTIONS"}.items():
        src, dst, at = (snapshot.tables.edges[name][c].to_numpy() for c in ("src", "dst", "at"))
        at = snapshot.arrays.content.created_at[src] if kind == "mention" else at
        src, dst = (author[src], dst) if kind == "mention" else (src, author[dst])
        mask = keep(src, dst) & (src != dst) & (src != nobody) & (dst != nobody)
        pairs = pl.DataFrame({"src": src[mask], "dst": dst[mask], "at": at[mask]})
        parts.append(pairs.with_columns(kind=pl.lit(kind)))
    ties = pl.concat(parts).group_by("src", "dst", "kind")
    return ties.agg(weight=pl.len(), start=_DATED.min(), end=_DATED.max())
