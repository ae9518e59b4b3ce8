"""The social graph as frames, and how logged changes apply to them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import ENDS, UNDATED
from graph.ingest.batch import MEDIA_COUNTS
from graph.state.changelog import latest_rows

USER_TEXTS = (
    *("screen_name", "name", "description", "location", "url", "account_status"),
    *("label", "split", "group"),
)
USER_SWITCHES = ("protected", "default_profile")
NODES = {
    "User": pl.Schema(
        {
            "key": pl.String(),
            "created_at": pl.Int64(),
            "handle": pl.String(),
            "history": pl.List(pl.Int64),
            "observed_at": pl.Int64(),
            **dict.fromkeys(USER_TEXTS, pl.String()),
            **dict.fromkeys(USER_SWITCHES, pl.Boolean()),
            # The user's `feature_*` properties, in no set order.
            "feature_names": pl.List(pl.String),
            "feature_values": pl.List(pl.Float64),
        }
    ),
    "Tweet": pl.Schema(
        {
            "key": pl.String(),
            "created_at": pl.Int64(),
            "lang": pl.String(),
            "type": pl.String(),
            "text": pl.String(),
            "tokens": pl.List(pl.Int64),
            **dict.fromkeys(MEDIA_COUNTS, pl.Int64()),
            "history": pl.List(pl.Int64),
            "client": pl.String(),
            "collected": pl.Boolean(),
        }
    ),
    "Hashtag": pl.Schema({"key": pl.String()}),
    "Link": pl.Schema({"key": pl.String(), "domain": pl.String()}),
}
EDGES = pl.Schema({"src": pl.Int32(), "dst": pl.Int32(), "at": pl.Int64(), "flag": pl.Int8()})
# A TIED edge between two users; `kind` is one of `batch.TIE_KINDS`.
TIES = pl.Schema(
    {
        "src": pl.Int32(),
        "dst": pl.Int32(),
        "at": pl.Int64(),
        "kind": pl.String(),
        "weight": pl.Float64(),
    }
)
# A RETWEETED edge whose client is known.
CLIENTS = pl.Schema({"src": pl.Int32(), "dst": pl.Int32(), "at": pl.Int64(), "client": pl.String()})


@dataclass(frozen=True)
class Tables:
    """Nodes by label and edges by type. Times are epoch milliseconds, an edge's UNDATED if unknown.

    Nodes are sorted by key and edges hold their row numbers. More nodes therefore never change the
    order of those before, and a tie broken by number is broken the same way in every snapshot.
    """

    nodes: dict[str, pl.DataFrame]
    edges: dict[str, pl.DataFrame]
    ties: pl.DataFrame = field(default_factory=TIES.to_frame)
    retweet_clients: pl.DataFrame = field(default_factory=CLIENTS.to_frame)

    def counts(self) -> dict[str, int]:
        """As `graph.core.lookups.social_counts`."""
        frames = self.nodes | self.edges | ({"TIED": self.ties} if self.ties.height else {})
        return {name: frame.height for name, frame in frames.items()}


class Changes(NamedTuple):
    """A stretch of the change log.

    `fresh` has, by label, the nodes that `rows` name as they are now, without the deleted ones, and
    under TIED all ties from the named users.
    """

    rows: pl.DataFrame
    fresh: dict[str, pl.DataFrame]

    def then(self, later: Changes) -> Changes:
        """This stretch and the next as one."""
        fresh = {}
        for name, rows in self.fresh.items():
            again = later.rows.filter(kind=name)["src"].implode()
            outdated = pl.col("src" if name == "TIED" else "key").is_in(again)
            fresh[name] = pl.concat([rows.remove(outdated), later.fresh[name]], rechunk=True)
        return Changes(latest_rows([self.rows, later.rows]), fresh)


def completed(label: str, nodes: pl.DataFrame) -> pl.DataFrame:
    """The nodes with every column of NODES[label]. The added ones are null and take no memory."""
    return nodes.match_to_schema(NODES[label], missing_columns="insert")


def locate(keys: pl.Series, wanted: pl.Series) -> np.ndarray:
    """The row of each of `wanted` in the sorted `keys`, or `len(keys)` where it is absent."""
    absent = len(keys)
    if not absent or wanted.is_empty():
        return np.full(len(wanted), absent, np.int32)
    rows = np.minimum(keys.search_sorted(wanted).to_numpy(), absent - 1)
    same = keys[rows] == wanted
    is_present = same.fill_null(False) if same.has_nulls() else same
    return np.where(is_present.to_numpy(), rows, absent).astype(np.int32)


def renumbered(edges: pl.DataFrame, src_rows: np.ndarray, dst_rows: np.ndarray) -> pl.DataFrame:
    """Map both ends to new numbers, dropping edges with an end that maps to -1."""
    return edges.with_columns(
        src=pl.Series(src_rows).gather(edges["src"]), dst=pl.Series(dst_rows).gather(edges["dst"])
    ).filter(pl.col("src") >= 0, pl.col("dst") >= 0)


def located(edges: pl.DataFrame, sources: pl.Series, targets: pl.Series) -> pl.DataFrame:
    """Turn both ends from keys into rows of these sorted keys, dropping edges that lack one."""
    return edges.with_columns(
        pl.col("at").fill_null(UNDATED),
        src=locate(sources, edges["src"]),
        dst=locate(targets, edges["dst"]),
    ).filter(pl.col("src") < len(sources), pl.col("dst") < len(targets))


def updated(tables: Tables, log: Changes) -> Tables:
    """The tables after these changes."""
    changes, fresh = log
    nodes, moves = {}, {}
    for label, old in tables.nodes.items():
        kept = np.ones(old.height + 1, bool)
        kept[locate(old["key"], changes.filter(kind=label)["src"])] = False
        nodes[label] = old.filter(kept[:-1]).merge_sorted(fresh[label].sort("key"), "key").rechunk()
        # Untouched nodes keep their order, so they fill the rows that the fresh ones leave.
        taken = np.zeros(nodes[label].height, bool)
        places = locate(nodes[label]["key"], fresh[label]["key"])
        taken[places] = True
        move = np.full(old.height + 1, -1, np.int32)
        move[:-1][kept[:-1]] = np.flatnonzero(~taken)
        move[locate(old["key"], fresh[label]["key"])] = places
        moves[label] = move

    def followed(old: pl.DataFrame, name: str) -> pl.DataFrame:
        """Rows about edges of the type `name`, after the logged ones have replaced theirs."""
        logged = located(changes.filter(kind=name), *(nodes[label]["key"] for label in ENDS[name]))
        rest = renumbered(old, *(moves[label] for label in ENDS[name]))
        rest = rest.join(logged, on=["src", "dst"], how="anti")
        return pl.concat([rest, logged.filter(~pl.col("gone")).select(old.columns)])

    users = nodes["User"]["key"]
    renewed = pl.Series(locate(users, changes.filter(kind="TIED")["src"])).implode()
    ties = renumbered(tables.ties, moves["User"], moves["User"]).remove(
        pl.col("src").is_in(renewed)
    )
    return Tables(
        nodes,
        {name: followed(old, name) for name, old in tables.edges.items()},
        pl.concat([ties, located(fresh["TIED"], users, users)]),
        followed(tables.retweet_clients, "RETWEETED").drop_nulls("client"),
    )
