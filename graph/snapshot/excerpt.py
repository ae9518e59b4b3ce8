"""Cut from a snapshot the part that logged changes can alter, mostly by way of its indexes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from graph.core.schema import ACTION_EDGES, ENDS, SOCIAL_EDGES
from graph.snapshot.arrays import KINDS, POSTED, Index, gathered
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import EDGES, NODES, Changes, Tables, locate, located

_PARENTS = ("REPLY_TO", "QUOTE_OF")
# The edges that make a tweet's content, with the tweet's end and the other.
_CONTENT = {"POSTED": ("dst", "src")} | dict.fromkeys(
    ("TAGGED", "LINKS_TO", "MENTIONS"), ("src", "dst")
)


class Excerpt(NamedTuple):
    """A small graph with numbers of its own, and where it stands in the snapshot.

    `nodes` has the snapshot's numbers by label, and `events` and `follows` its rows, ascending.
    Of the tweets, only those numbered in `whole` come with their parents.
    """

    tables: Tables
    nodes: dict[str, np.ndarray]
    events: np.ndarray
    follows: np.ndarray
    whole: np.ndarray


def excerpt(snapshot: Snapshot, changes: Changes) -> Excerpt:
    """All that `changes` name or delete, and every event that they may put under other keys."""
    stored, arrays = snapshot.tables.edges, snapshot.arrays
    logged = {name: changes.rows.filter(kind=name) for name in (*NODES, *SOCIAL_EDGES)}
    named = {label: [_numbers(snapshot, label, logged[label]["src"])] for label in NODES}
    ends = {
        (name, end): _numbers(snapshot, label, logged[name][end])
        for name in SOCIAL_EDGES
        for end, label in zip(("src", "dst"), ENDS[name], strict=True)
    }
    remaining = _numbers(snapshot, "User", changes.fresh["User"]["key"])
    deleted_users = np.setdiff1d(named["User"][0], remaining)
    named["User"] += [_numbers(snapshot, "User", changes.fresh["TIED"][e]) for e in ("src", "dst")]

    # A user's profile is no part of a tweet's content, but a link's domain is.
    causes = {label: numbers[0] for label, numbers in named.items()} | {"User": deleted_users}
    parts = [causes["Tweet"], *(ends[name, "src"] for name in _PARENTS)]
    for name, (tweet, other) in _CONTENT.items():
        cause = causes[ENDS[name][other == "dst"]]
        parts += [ends[name, tweet], _at(stored[name], other, cause)[tweet].to_numpy()]
    altered = _union(*parts)
    whole = _union(altered, *(_at(stored[name], "dst", altered)["src"] for name in _PARENTS))

    events = _events(snapshot, logged, altered, deleted_users)
    follows = _follows(snapshot, logged["FOLLOWS"], deleted_users)
    edges = {name: _at(stored[name], "src", whole) for name in _PARENTS}
    edges["FOLLOWS"] = _edges(*(column[follows] for column in arrays.follows[:3]))
    for kind, name in enumerate(ACTION_EDGES.values()):
        rows = events[arrays.events.kind[events] == kind]
        edges[name] = _edges(*(column[rows] for column in arrays.events[:3]))

    def reached(label: str) -> np.ndarray:
        """The nodes that the changes name, or the edges so far."""
        sides = [
            side
            for name, end in ends
            if ENDS[name][end == "dst"] == label
            for side in (ends[name, end], edges.get(name, EDGES.to_frame())[end])
        ]
        return _union(*named[label], *sides)

    named["Tweet"].append(whole)
    tweets = reached("Tweet")
    edges |= {name: _at(stored[name], tweet, tweets) for name, (tweet, _) in _CONTENT.items()}
    nodes = {label: reached(label) for label in NODES}
    tables = Tables(
        {label: snapshot.tables.nodes[label][numbers] for label, numbers in nodes.items()},
        {name: _renumbered(rows, nodes, ENDS[name]) for name, rows in edges.items()},
    )
    posts = gathered(arrays.tallies.tweet, tweets * KINDS + POSTED)[1]
    return Excerpt(tables, nodes, _union(events, posts), follows, whole)


def _events(
    snapshot: Snapshot, logged: dict[str, pl.DataFrame], tweets: np.ndarray, users: np.ndarray
) -> np.ndarray:
    """The rows of the logged engagements, and of all on these tweets or by these users."""
    events, tallies = snapshot.arrays.events, snapshot.arrays.tallies
    parts = []
    for kind, name in enumerate(ACTION_EDGES.values()):
        pairs = located(logged[name], snapshot.user_ids, snapshot.tweet_ids)
        theirs = _listed(tallies.reader, _union(pairs["src"]) * KINDS + kind)
        parts += [
            _among(theirs, events.user, events.tweet, pairs),
            _listed(tallies.tweet, tweets * KINDS + kind),
            _listed(tallies.reader, users * KINDS + kind),
        ]
    return _union(*parts)


def _follows(snapshot: Snapshot, logged: pl.DataFrame, users: np.ndarray) -> np.ndarray:
    """The rows of the logged follows, and of all from or to these users."""
    follows, pairs = snapshot.arrays.follows, located(logged, snapshot.user_ids, snapshot.user_ids)
    theirs = _listed(follows.of_src, _union(pairs["src"]))
    return _union(
        _among(theirs, follows.src, follows.dst, pairs),
        _listed(follows.of_src, users),
        _listed(follows.of_dst, users),
    )


def _numbers(snapshot: Snapshot, label: str, keys: pl.Series) -> np.ndarray:
    """The ascending numbers of those of `keys` that the snapshot has."""
    known = snapshot.tables.nodes[label]["key"]
    numbers = locate(known, keys)
    return _union(numbers[numbers < len(known)])


def _union(*numbers: np.ndarray | pl.Series) -> np.ndarray:
    return np.unique(np.concatenate(numbers, dtype=np.int64))


def _listed(index: Index, keys: np.ndarray) -> np.ndarray:
    return gathered(index, keys)[1]


def _among(rows: np.ndarray, src: np.ndarray, dst: np.ndarray, pairs: pl.DataFrame) -> np.ndarray:
    """Those of `rows` whose ends, in the columns `src` and `dst`, are one of `pairs`."""
    listed = pl.DataFrame({"row": rows, "src": src[rows], "dst": dst[rows]})
    return listed.join(pairs, on=["src", "dst"], how="semi")["row"].to_numpy()


def _at(edges: pl.DataFrame, end: str, numbers: np.ndarray) -> pl.DataFrame:
    """The edges that have one of `numbers` at that end. This reads all, unless none is given."""
    wanted = pl.Series(numbers, dtype=pl.Int32).implode()
    return edges.filter(pl.col(end).is_in(wanted)) if len(numbers) else edges.clear()


def _edges(at: np.ndarray, src: np.ndarray, dst: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"src": src, "dst": dst, "at": at, "flag": np.zeros(len(at), np.int8)})


def _renumbered(
    edges: pl.DataFrame, nodes: dict[str, np.ndarray], labels: tuple[str, str]
) -> pl.DataFrame:
    return edges.with_columns(
        pl.Series(end, np.searchsorted(nodes[label], edges[end].to_numpy()), pl.Int32)
        for end, label in zip(("src", "dst"), labels, strict=True)
    )
