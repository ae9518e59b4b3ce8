"""From a snapshot to the edges between coordinated accounts, and the groups that they form."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from graph.core.errors import TooLarge
from graph.snapshot.files import Snapshot
from ml.analyses.coordination.actions import actions
from ml.analyses.coordination.groups import grouped
from ml.analyses.coordination.matches import (
    CROWD,
    TOO_MANY,
    by_item,
    candidates,
    indexed,
    repeaters,
)
from ml.analyses.coordination.search import Search
lazy from ml.analyses.coordination import chance
lazy from ml.analyses.coordination.texts import originals
lazy from ml.analyses.coordination.weighing import setting_of, weigh

MAX_EDGES = 5_000_000
_EDGES = pl.Schema({"a": pl.Int64, "b": pl.Int64, "weight": pl.Int64, "expected": pl.Float64})


class Network(NamedTuple):
    """Each frame is sorted by group, and then heaviest first. Group 1 is the largest."""

    edges: pl.DataFrame  # source, target, kind, weight, expected, group
    members: pl.DataFrame  # user_id, weight, group
    groups: pl.DataFrame  # number, size, edges, weight, kinds
    summary: dict[str, Any]


def find_network(
    snapshot: Snapshot, search: Search, report: Callable[[str], None] = lambda step: None
) -> Network:
    parts, kinds = [], {}
    for kind in search.kinds:
        # Repeated between chunks, as reporting is how a job learns that it was cancelled.
        heartbeat = partial(report, f"Matching by {kind}")
        heartbeat()
        found = actions(snapshot, kind, search)
        pairs = _pairs(found, kind, search, heartbeat)
        parts.append(pairs.with_columns(kind=pl.lit(kind)))
        kinds[kind] = {"actions": found.height, "edges": pairs.height}
    edges, members, groups = grouped(pl.concat(parts), snapshot.user_ids)
    counts = {"edges": edges.height, "accounts": members.height, "groups": groups.height}
    return Network(edges, members, groups, counts | {"kinds": kinds})


def _pairs(
    found: pl.DataFrame, kind: str, search: Search, heartbeat: Callable[[], None]
) -> pl.DataFrame:
    """A row of _EDGES for each pair, with `a` below `b`. Both accounts must bear it out."""
    if not repeaters(found, search.min_weight).any():
        return pl.DataFrame(schema=_EDGES)
    if kind == "text":
        found = found.with_columns(item=originals(found["item"], search.similarity))
    elif kind == "hashtags":
        found = found.with_columns(pl.col("item").rank("dense"))
    if not search.discount:
        return _undirected(_counted_pairs(found, search.millis, search.min_weight), heartbeat)
    weighed = chance.weighed_pairs(by_item(found), search.millis, search.min_weight)
    possible = (part.filter(pl.col("luck") <= chance.FALSE_SHARE * MAX_EDGES) for part in weighed)
    return chance.significant(_undirected(possible, heartbeat))


def _counted_pairs(found: pl.DataFrame, window: int, least: int) -> Iterator[pl.DataFrame]:
    """Every pair with `least` matches, in both directions.

    Such a pair still has a match once `least - 1` of an account's actions are set aside. Setting
    aside those in crowds spares listing every two accounts on a viral post.
    """
    acts = indexed(by_item(found.filter(repeaters(found, least))), window)
    crowd = acts.near.others()
    spared = (
        pl.DataFrame({"user": acts.user, "crowd": crowd})
        .with_row_index()
        .filter(pl.col("crowd") > CROWD)
        .filter(pl.col("crowd").rank("ordinal", descending=True).over("user") < least)
    )
    skipped = np.zeros(len(crowd), bool)
    skipped[spared["index"].to_numpy()] = True
    needed = least - np.bincount(acts.user[skipped], minlength=len(acts.rows.start) - 1)
    if spared.height:
        setting = setting_of(acts, window, skipped)
    for a, b, weight in candidates(acts, skipped, needed):
        if spared.height:
            weight = weigh(acts, setting, window, a, b).weight
        pairs = pl.DataFrame({"a": a, "b": b, "weight": weight})
        yield pairs.filter(weight >= least).with_columns(expected=None)


def _undirected(parts: Iterator[pl.DataFrame], heartbeat: Callable[[], None]) -> pl.DataFrame:
    """Keep the pairs seen from both sides, each with the less striking side's figures."""
    kept, rows = [], 0
    for part in parts:
        heartbeat()
        kept.append(part.filter(pl.col("a") != pl.col("b")).cast(_EDGES))
        if (rows := rows + kept[-1].height) > 2 * MAX_EDGES:
            raise TooLarge(TOO_MANY)
    return (
        pl.concat(kept)
        .group_by(a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b"))
        .agg(pl.col("weight", "expected").min(), pl.col("^(tail|luck)$").max(), sides=pl.len())
        .filter(sides=2)
        .drop("sides")
    )
