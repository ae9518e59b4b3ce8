"""Networks between users. An edge runs from amplifier to author and weighs the number of tweets."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound, NotReady, Problem
from graph.core.schema import UNDATED
from graph.results.coordination import edge_columns
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate


@dataclass(frozen=True)
class Network:
    """`users` has the snapshot's numbers of those with an edge, ascending, and so in order of id.

    `edges` has `src` and `dst`, which are places in `users`, and `weight`, sorted by its ends.
    """

    kind: str
    users: np.ndarray
    edges: pl.DataFrame
    left_out: dict[str, int]

    @property
    def directed(self) -> bool:
        return self.kind != "coordination"

    def facts(self) -> dict[str, Any]:
        return {
            "network": self.kind,
            "directed": self.directed,
            "users": len(self.users),
            "edges": self.edges.height,
            "weight": self.edges["weight"].sum(),
            "left_out": self.left_out,
        }


def network(
    db: Database,
    snapshot: Snapshot,
    kind: str,
    *,
    hashtags: Sequence[str] = (),
    since: int | None = None,
    until: int | None = None,
    scope: np.ndarray | None = None,
    min_weight: int = 0,
    run: str | None = None,
) -> Network:
    """The network of ties with `since <= time < until` and both ends among the users `scope`.

    The coordination network is that of `run`, by default the latest, with its kinds added up.
    """
    nobody, windowed = len(snapshot.user_ids), since is not None or until is not None
    if kind == "coordination" and windowed:
        raise Problem(
            "Coordination has no times of its own; give --since and --until to "
            "`flockgraph analyze coordination` instead."
        )
    if kind == "coordination":
        ties = _coordination(db, snapshot, run or "latest")
    elif run:
        raise Problem("--run names a run of coordination; add --network coordination.")
    else:
        ties = _TIES[kind](snapshot)
    if hashtags:
        ties = _on_topic(snapshot, ties, _tagged(snapshot, hashtags))

    at = pl.col("at")
    if windowed:
        low, high = UNDATED if since is None else since, -UNDATED if until is None else until
        # A follow that was seen to be in place at `until` was made before it.
        time = at - pl.col("flag") if kind == "follow" else at
        ties = ties.filter((at == UNDATED) | ((at >= low) & (time < high)))
    reasons = {"unknown_author": pl.max_horizontal("src", "dst") == nobody}
    if windowed and kind != "follow":  # A follow without a time has always existed.
        reasons["undated"] = at == UNDATED
    reasons["to_self"] = pl.col("src") == pl.col("dst")
    left_out = {}
    for reason, unusable in reasons.items():
        before, ties = ties.height, ties.filter(~unusable)
        left_out[reason] = before - ties.height
    if scope is not None:
        ties = _among(ties, scope)

    weight = pl.col("weight").sum() if kind == "coordination" else pl.len().cast(pl.Int64)
    edges = ties.group_by("src", "dst").agg(weight=weight).filter(pl.col("weight") >= min_weight)
    if edges.is_empty():
        raise NotReady(_why_empty(kind, left_out))
    present = np.zeros(nobody, bool)
    present[edges["src"].to_numpy()] = present[edges["dst"].to_numpy()] = True
    place = pl.Series(np.cumsum(present, dtype=np.int32) - 1)
    edges = edges.with_columns(src=place.gather(edges["src"]), dst=place.gather(edges["dst"]))
    return Network(kind, np.flatnonzero(present), edges.sort("src", "dst"), left_out)


def _to_author(snapshot: Snapshot, acts: pl.DataFrame) -> pl.DataFrame:
    return acts.with_columns(dst=snapshot.arrays.content.author[acts["tweet"].to_numpy()])


def _by_author(snapshot: Snapshot, edge_type: str) -> pl.DataFrame:
    """Edges out of a tweet, as acts of its author at its time."""
    edges, content = snapshot.tables.edges[edge_type], snapshot.arrays.content
    tweets = edges["src"].to_numpy()
    return edges.select(
        "dst", own_tweet="src", src=content.author[tweets], at=content.created_at[tweets]
    )


def _retweets(snapshot: Snapshot) -> pl.DataFrame:
    return _to_author(snapshot, snapshot.tables.edges["RETWEETED"].select("src", "at", tweet="dst"))


def _replies(snapshot: Snapshot) -> pl.DataFrame:
    """Each reply, and each REPLIED edge whose reply is not itself in the graph."""
    replies = _by_author(snapshot, "REPLY_TO").rename({"dst": "tweet"})
    bare = snapshot.tables.edges["REPLIED"].select("src", "at", tweet="dst")
    bare = bare.join(replies, on=["src", "tweet"], how="anti")
    return _to_author(snapshot, pl.concat([replies, bare], how="diagonal"))


_TIES = {
    "retweet": _retweets,
    "reply": _replies,
    "mention": lambda snapshot: _by_author(snapshot, "MENTIONS"),
    "follow": lambda snapshot: snapshot.tables.edges["FOLLOWS"],
}


def _coordination(db: Database, snapshot: Snapshot, run: str) -> pl.DataFrame:
    found = edge_columns(db, run)
    src, dst = (snapshot.users(pl.Series(found[e], dtype=pl.String)) for e in ("source", "target"))
    return pl.DataFrame(
        {"src": src, "dst": dst, "weight": pl.Series(found["weight"], dtype=pl.Int64)}
    )


def _tagged(snapshot: Snapshot, hashtags: Sequence[str]) -> pl.Series:
    """The tweets with any of `hashtags`."""
    known = snapshot.tables.nodes["Hashtag"]["key"]
    folded = [
        unicodedata.normalize("NFC", tag).strip().lstrip("#＃").casefold() for tag in hashtags
    ]
    rows = locate(known, pl.Series(folded))
    if (rows == len(known)).all():
        raise NotFound(
            f"No tweet has the hashtag {' or '.join(map(repr, folded))[:200]}; "
            "`flockgraph analyze summary` lists the most used."
        )
    return snapshot.tables.edges["TAGGED"].filter(pl.col("dst").is_in(rows.tolist()))["src"]


def _on_topic(snapshot: Snapshot, ties: pl.DataFrame, tagged: pl.Series) -> pl.DataFrame:
    """The ties through a `tagged` tweet or, where ties have none, among those who spread one."""
    if tweets := [name for name in ("tweet", "own_tweet") if name in ties.columns]:
        return ties.filter(pl.any_horizontal(pl.col(tweets).is_in(tagged.implode())))
    acts = pl.concat(snapshot.tables.edges[name] for name in ("POSTED", "RETWEETED"))
    return _among(ties, acts.filter(pl.col("dst").is_in(tagged.implode()))["src"].to_numpy())


def _among(ties: pl.DataFrame, users: np.ndarray) -> pl.DataFrame:
    return ties.filter(pl.all_horizontal(pl.col("src", "dst").is_in(pl.Series(users).implode())))


def _why_empty(kind: str, left_out: dict[str, int]) -> str:
    if left_out["unknown_author"]:
        cure = "the tweets' authors are unknown, so load the tweets too"
    elif left_out.get("undated"):
        cure = "its ties have no times, so leave out --since and --until"
    else:
        cure = "load more, loosen the filters or choose another --network"
    return f"The {kind} network has no edges; {cure}."
