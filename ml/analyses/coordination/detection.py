"""From a snapshot to the edges between coordinated accounts, and the groups that they form."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import TooLarge
from graph.results.coordination import LISTED_MEMBERS, CoordinationCounts, Group
from graph.snapshot.files import Snapshot
from graph.snapshot.part import Part
from ml.analyses.coordination.actions import actions_of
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
lazy from ml.analyses.coordination.pair_statistics import blank_model, compare_pairs
lazy from ml.analyses.coordination.texts import originals

MAX_EDGES = 5_000_000
_EDGES = pl.Schema({"a": pl.Int64, "b": pl.Int64, "weight": pl.Int64, "expected": pl.Float64})


class CoordinationNetwork(NamedTuple):
    """Each frame is sorted by group, and then heaviest first. Group 1 is the largest."""

    edges: pl.DataFrame  # source, target, kind, weight, expected, group
    members: pl.DataFrame  # user_id, weight, group
    groups: pl.DataFrame  # number, size, edges, weight, kinds
    summary: CoordinationCounts

    def largest_groups(self, snapshot: Snapshot, limit: int) -> list[Group]:
        """The first `limit` groups, as a stored run would list them."""
        members = self.members.filter(pl.col("group") <= limit)
        names = snapshot.tables.nodes["User"]["screen_name"][snapshot.users(members["user_id"])]
        member = pl.struct("user_id", "screen_name", "weight").head(LISTED_MEMBERS)
        listed = members.with_columns(names).group_by(number="group").agg(members=member)
        groups = self.groups.join(listed, on="number", maintain_order="left")
        return cast(list[Group], groups.to_dicts())


def find_network(
    snapshot: Snapshot,
    search: Search,
    report: Callable[[str], None] = lambda step: None,
    db: Database | None = None,
) -> CoordinationNetwork:
    """Find the pairs of accounts that act together in each kind of `search`, and group them."""
    cut, parts, kinds = Part.of(snapshot, search, db).cut, [], {}
    for kind in search.kinds:
        # Repeated between chunks, as reporting is how a job learns that it was cancelled.
        heartbeat = partial(report, f"Matching by {kind}")
        heartbeat()
        actions = actions_of(snapshot, kind, cut)
        pairs = _pairs(actions, kind, search, heartbeat)
        parts.append(pairs.with_columns(kind=pl.lit(kind)))
        kinds[kind] = {"actions": actions.height, "edges": pairs.height}
    edges, members, groups = grouped(pl.concat(parts), snapshot.user_ids)
    counts = CoordinationCounts(
        edges=edges.height, accounts=members.height, groups=groups.height, kinds=kinds
    )
    if search.discount and not edges.height:
        with suppress(TooLarge):
            undiscounted = search.model_copy(update={"discount": False})
            if (pairs := find_network(snapshot, undiscounted, report, db).edges).height:
                counts["explained_by_chance"] = pairs.n_unique(["source", "target"])
    return CoordinationNetwork(edges, members, groups, counts)


def _pairs(
    actions: pl.DataFrame, kind: str, search: Search, heartbeat: Callable[[], None]
) -> pl.DataFrame:
    """The coordinated pairs among the `actions` of one kind, as rows of _EDGES with `a < b`.

    A pair must qualify as seen from each of its two accounts.
    """
    if not repeaters(actions, search.min_weight).any():
        return pl.DataFrame(schema=_EDGES)
    if kind == "text":
        actions = actions.with_columns(item=originals(actions["item"], search.similarity))
    elif kind == "hashtags":
        actions = actions.with_columns(pl.col("item").rank("dense"))
    window, min_weight = search.window_millis, search.min_weight
    if not search.discount:
        return _undirected(_counted_pairs(actions, window, min_weight), heartbeat)
    tested = chance.tested_pairs(by_item(actions), window, min_weight)
    possible = (
        part.filter(pl.col("adjusted") <= chance.FALSE_DISCOVERY_RATE * MAX_EDGES)
        for part in tested
    )
    return chance.significant(_undirected(possible, heartbeat))


def _counted_pairs(actions: pl.DataFrame, window: int, min_weight: int) -> Iterator[pl.DataFrame]:
    """Every pair with `min_weight` matches, in both directions.

    Such a pair still has a match once `min_weight - 1` of an account's actions are set aside.
    Setting aside those in crowds spares listing every two accounts on a viral post.
    """
    by_user = indexed(by_item(actions.filter(repeaters(actions, min_weight))), window)
    crowd = by_user.near.others()
    spared = (
        pl.DataFrame({"user": by_user.user, "crowd": crowd})
        .with_row_index()
        .filter(pl.col("crowd") > CROWD)
        .filter(pl.col("crowd").rank("ordinal", descending=True).over("user") < min_weight)
    )
    skipped = np.zeros(len(crowd), bool)
    skipped[spared["index"].to_numpy()] = True
    needed = min_weight - np.bincount(by_user.user[skipped], minlength=len(by_user.rows.start) - 1)
    if spared.height:
        model = blank_model(by_user, window, skipped)
    for a, b, weight in candidates(by_user, skipped, needed):
        if spared.height:
            weight = compare_pairs(by_user, model, window, a, b).weight
        pairs = pl.DataFrame({"a": a, "b": b, "weight": weight})
        yield pairs.filter(weight >= min_weight).with_columns(expected=None)


def _undirected(parts: Iterator[pl.DataFrame], heartbeat: Callable[[], None]) -> pl.DataFrame:
    """Keep the pairs seen from both sides, each with the less striking side's figures."""
    pairs, rows = [], 0
    for part in parts:
        heartbeat()
        pairs.append(part.filter(pl.col("a") != pl.col("b")).cast(_EDGES))
        if (rows := rows + pairs[-1].height) > 2 * MAX_EDGES:
            raise TooLarge(TOO_MANY)
    return (
        pl.concat(pairs)
        .group_by(a=pl.min_horizontal("a", "b"), b=pl.max_horizontal("a", "b"))
        .agg(
            pl.col("weight", "expected").min(), pl.col("^(p_value|adjusted)$").max(), sides=pl.len()
        )
        .filter(sides=2)
        .drop("sides")
    )
