"""Networks between users. An edge runs from amplifier to author and weighs the number of tweets.

Ties that were loaded without their tweets add their own weight. Networks of shared hashtags or
links have no direction, and an edge weighs the number that its two users share.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import NotReady, Problem
from graph.core.schema import UNDATED
from graph.results.coordination import edge_columns
from graph.snapshot.files import Snapshot
from graph.snapshot.network_request import NetworkFacts
from graph.snapshot.slice import Cut

# For each network of shared items, the edges from a tweet to those items.
_SHARED = {"co-hashtag": "TAGGED", "shared-link": "LINKS_TO"}
# An item ties each of its users to at most twice NEIGHBOURS others, or to fewer if that would make
# more than MAX_PAIRS in all. Otherwise a hub's pairs would grow with the square of its users.
NEIGHBOURS, MAX_PAIRS = 50, 5_000_000


@dataclass(frozen=True)
class Network:
    """A weighted network, and how many ties were `left_out` for each reason.

    `users` has the snapshot's numbers of those with an edge, ascending, and so in order of id.
    `edges` has `src` and `dst`, which are places in `users`, and `weight`, sorted by its ends.
    Its `start` and `end` are the times of the first and last tie in epoch milliseconds. Both are
    null if no tie has a time, and a follow has no end.
    """

    kind: str
    users: np.ndarray
    edges: pl.DataFrame
    left_out: dict[str, int]

    @property
    def directed(self) -> bool:
        return self.kind not in ("coordination", *_SHARED)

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
    if run and kind != "coordination":
        raise Problem("--run names a run of coordination; add --network coordination.")
    if kind in _SHARED:
        ties, left_out = _shared(snapshot, _SHARED[kind], cut)
    elif kind == "coordination":
        if cut.has_period:
            raise Problem(
                "Coordination has no times of its own; give --since and --until to "
                "`flockgraph analyze coordination` instead."
            )
        ties, left_out = _usable(snapshot, kind, _coordination(db, snapshot, run or "latest"), cut)
    else:
        ties = _TIES[kind](snapshot).with_columns(weight=pl.lit(1, pl.Int64))
        ties, left_out = _usable(snapshot, kind, ties, cut)

    weight, at = pl.col("weight"), pl.when(pl.col("at") != UNDATED).then("at")
    edges = (
        ties.with_columns(at=at, last=at if kind != "follow" else pl.lit(None, pl.Int64))
        .group_by("src", "dst")
        .agg(weight.sum(), start=pl.min("at"), end=pl.max("last"))
        .filter(weight >= min_weight)
    )
    if edges.is_empty():
        raise NotReady(_why_empty(kind, left_out))
    present = np.zeros(len(snapshot.user_ids), bool)
    present[edges["src"].to_numpy()] = present[edges["dst"].to_numpy()] = True
    place = pl.Series(np.cumsum(present, dtype=np.int32) - 1)
    edges = edges.with_columns(src=place.gather(edges["src"]), dst=place.gather(edges["dst"]))
    return Network(kind, np.flatnonzero(present), edges.sort("src", "dst"), left_out)


def shares(snapshot: Snapshot, cut: Cut) -> pl.DataFrame:
    """The posts and retweets in `cut`, as `user`, `tweet`, `at` and `is_retweet`."""
    edges = snapshot.tables.edges
    posted = edges["POSTED"]
    posted = posted.with_columns(at=snapshot.arrays.content.created_at[posted["dst"].to_numpy()])
    rows = pl.concat(
        part.select("at", user="src", tweet="dst", is_retweet=part is not posted)
        for part in (posted, edges["RETWEETED"])
    )
    return cut.apply(rows, users=["user"], tweets=["tweet"])


def _usable(
    snapshot: Snapshot, kind: str, ties: pl.DataFrame, cut: Cut
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The `ties` in `cut` with those that were loaded as such, and the unusable ones' counts."""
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
    return Cut(users=cut.users).apply(ties, users=ends), left_out


def _shared(snapshot: Snapshot, edge_type: str, cut: Cut) -> tuple[pl.DataFrame, dict[str, int]]:
    """A tie for each two users who posted or retweeted the same item, from when both had."""
    items = snapshot.tables.edges[edge_type].select(tweet="src", item="dst")
    uses = shares(snapshot, cut).join(items, on="tweet").group_by("item", "user").agg(pl.min("at"))
    # What most users have, such as the hashtag that was collected, tells none of them apart.
    most = max(uses["user"].n_unique() // 2, NEIGHBOURS)
    sizes = uses["item"].value_counts()["count"].cast(pl.Int64)
    pairs = sizes * (sizes - 1) // 2
    uses = uses.sort("item", "user").filter(pl.len().over("item").is_between(2, most))
    # Each item's users stand in a ring in a fixed random order, and are tied to the next few.
    uses = uses[np.random.default_rng(0).permutation(uses.height)].sort("item", maintain_order=True)
    ring = uses.with_row_index("row").with_columns(
        size=pl.len().over("item"), first=pl.min("row").over("item")
    )
    row, first, size = pl.col("row"), pl.col("first"), pl.col("size")
    parts = []
    for step in range(1, min(max(MAX_PAIRS // max(uses.height, 1), 1), NEIGHBOURS) + 1):
        # Half way round, two users reach each other, and only one of them may count.
        ring = ring.filter((2 * step < size) | ((2 * step == size) & (row - first < step)))
        other = uses[ring.select(first + (row - first + step) % size).to_series()]
        ends = pl.col("user"), pl.lit(other["user"])
        at = pl.max_horizontal("at", pl.lit(other["at"]))
        parts.append(ring.select(src=pl.min_horizontal(ends), dst=pl.max_horizontal(ends), at=at))
    ties = pl.concat(parts).with_columns(weight=pl.lit(1, pl.Int64))
    too_common = int(pairs.filter(sizes > most).sum())
    return ties, {"too_common": too_common, "at_hubs": int(pairs.sum()) - too_common - ties.height}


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
    weight = pl.Series(columns["weight"], dtype=pl.Int64)
    return pl.DataFrame({"src": src, "dst": dst, "weight": weight}).with_columns(at=UNDATED)


def _why_empty(kind: str, left_out: dict[str, int]) -> str:
    if left_out.get("unknown_author"):
        cure = "the tweets' authors are unknown, so load the tweets too"
    elif left_out.get("undated"):
        cure = "its ties have no times, so leave out --since and --until"
    else:
        cure = "load more, loosen the filters or choose another --network"
    return f"The {kind} network has no edges; {cure}."
