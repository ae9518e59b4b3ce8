"""Networks between users. An edge runs from amplifier to author and weighs the number of tweets.

Ties that were loaded without their tweets add their own weight.
"""

from dataclasses import dataclass, replace
from typing import Annotated, TypedDict, cast

import numpy as np
import polars as pl
from pydantic import Field

from graph.core.db import Database
from graph.core.errors import NotReady, Problem
from graph.core.schema import UNDATED
from graph.results.coordination import edge_columns
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut


class NetworkFacts(TypedDict):
    network: str
    directed: bool
    users: int
    edges: int
    weight: int | float
    left_out: Annotated[dict[str, int], Field(description="Unusable ties, counted by reason.")]


@dataclass(frozen=True)
class Network:
    """A weighted network, and how many ties were `left_out` for each reason.

    `users` has the snapshot's numbers of those with an edge, ascending, and so in order of id.
    `edges` has `src` and `dst`, which are places in `users`, and `weight`, sorted by its ends.
    """

    kind: str
    users: np.ndarray
    edges: pl.DataFrame
    left_out: dict[str, int]

    @property
    def directed(self) -> bool:
        return self.kind != "coordination"

    def facts(self) -> NetworkFacts:
        return {
            "network": self.kind,
            "directed": self.directed,
            "users": len(self.users),
            "edges": self.edges.height,
            "weight": cast(float, self.edges["weight"].sum()),
            "left_out": self.left_out,
        }


def network(
    db: Database,
    snapshot: Snapshot,
    kind: str,
    cut: Cut,
    *,
    min_weight: int = 0,
    run: str | None = None,
) -> Network:
    """The network of one `kind` of ties in `cut`, without edges lighter than `min_weight`.

    The coordination network is that of `run`, by default the latest, with its kinds added up.
    """
    if kind == "coordination" and cut.has_period:
        raise Problem(
            "Coordination has no times of its own; give --since and --until to "
            "`flockgraph analyze coordination` instead."
        )
    if kind == "coordination":
        ties = _coordination(db, snapshot, run or "latest")
    elif run:
        raise Problem("--run names a run of coordination; add --network coordination.")
    else:
        ties = _TIES[kind](snapshot).with_columns(weight=pl.lit(1, pl.Int64))

    # Ties that cannot be used are counted over all users, so the scope applies last.
    ends, nobody = ("src", "dst"), len(snapshot.user_ids)
    ties = replace(cut, users=None).apply(
        ties,
        users=ends,
        tweets=[name for name in ("tweet", "acting_tweet") if name in ties.columns],
        keep_undated=True,
        follows=kind == "follow",
    )
    if (loaded := snapshot.tables.ties.filter(kind=kind)).height:
        loaded = replace(cut, users=None).apply(loaded, users=ends, keep_undated=True)
        if (loaded["weight"] % 1 == 0).all():
            loaded = loaded.with_columns(pl.col("weight").cast(pl.Int64, strict=False))
        ties = pl.concat([ties, loaded], how="diagonal_relaxed")
    reasons = {"unknown_author": pl.max_horizontal(ends) == nobody}
    if cut.has_period and kind != "follow":  # A follow without a time has always existed.
        reasons["undated"] = pl.col("at") == UNDATED
    reasons["to_self"] = pl.col("src") == pl.col("dst")
    left_out = {}
    for reason, unusable in reasons.items():
        before, ties = ties.height, ties.filter(~unusable)
        left_out[reason] = before - ties.height
    ties = Cut(users=cut.users).apply(ties, users=ends)

    weight = pl.col("weight")
    edges = ties.group_by("src", "dst").agg(weight.sum()).filter(weight >= min_weight)
    if edges.is_empty():
        raise NotReady(_why_empty(kind, left_out))
    present = np.zeros(nobody, bool)
    present[edges["src"].to_numpy()] = present[edges["dst"].to_numpy()] = True
    place = pl.Series(np.cumsum(present, dtype=np.int32) - 1)
    edges = edges.with_columns(src=place.gather(edges["src"]), dst=place.gather(edges["dst"]))
    return Network(kind, np.flatnonzero(present), edges.sort("src", "dst"), left_out)


def _to_author(snapshot: Snapshot, ties: pl.DataFrame) -> pl.DataFrame:
    return ties.with_columns(dst=snapshot.arrays.content.author[ties["tweet"].to_numpy()])


def _by_author(snapshot: Snapshot, edge_type: str) -> pl.DataFrame:
    """The edges of a type that leaves a tweet, with its author as `src` and its time as `at`."""
    edges, content = snapshot.tables.edges[edge_type], snapshot.arrays.content
    tweets = edges["src"].to_numpy()
    return edges.select(
        "dst", acting_tweet="src", src=content.author[tweets], at=content.created_at[tweets]
    )


def _retweets(snapshot: Snapshot) -> pl.DataFrame:
    return _to_author(snapshot, snapshot.tables.edges["RETWEETED"].select("src", "at", tweet="dst"))


def _answers(snapshot: Snapshot, structure: str, action: str) -> pl.DataFrame:
    """Each reply or quote, and each edge of the `action` whose post is not itself in the graph."""
    answers = _by_author(snapshot, structure).rename({"dst": "tweet"})
    bare = snapshot.tables.edges[action].select("src", "at", tweet="dst")
    bare = bare.join(answers, on=["src", "tweet"], how="anti")
    return _to_author(snapshot, pl.concat([answers, bare], how="diagonal"))


_TIES = {
    "retweet": _retweets,
    "reply": lambda snapshot: _answers(snapshot, "REPLY_TO", "REPLIED"),
    "quote": lambda snapshot: _answers(snapshot, "QUOTE_OF", "QUOTED"),
    "mention": lambda snapshot: _by_author(snapshot, "MENTIONS"),
    "follow": lambda snapshot: snapshot.tables.edges["FOLLOWS"],
}


def _coordination(db: Database, snapshot: Snapshot, run: str) -> pl.DataFrame:
    columns = edge_columns(db, run)
    src, dst = (
        snapshot.users(pl.Series(columns[e], dtype=pl.String)) for e in ("source", "target")
    )
    return pl.DataFrame(
        {"src": src, "dst": dst, "weight": pl.Series(columns["weight"], dtype=pl.Int64)}
    )


def _why_empty(kind: str, left_out: dict[str, int]) -> str:
    if left_out["unknown_author"]:
        cure = "the tweets' authors are unknown, so load the tweets too"
    elif left_out.get("undated"):
        cure = "its ties have no times, so leave out --since and --until"
    else:
        cure = "load more, loosen the filters or choose another --network"
    return f"The {kind} network has no edges; {cure}."
