"""The graph as it stood at a time, so that the inputs of accounts need no time of their own."""

from dataclasses import replace

import numpy as np
import polars as pl

from graph.core.schema import ENDS, UNDATED
from graph.snapshot.arrays import History, index
from graph.snapshot.build import build
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import USER_SWITCHES, Tables

_OBSERVED = (
    *("observed_at", "screen_name", "name", "description", "location", "url", *USER_SWITCHES),
    *("feature_names", "feature_values"),
)


def as_of(snapshot: Snapshot, until: int, *, late_profiles: bool) -> Snapshot:
    """Without the events and posts from `until` on. Nodes keep their numbers and their labels."""
    created, edges = snapshot.arrays.content.created_at, {}
    for name, rows in snapshot.tables.edges.items():
        at = rows["at"].to_numpy()
        if "Tweet" in ENDS[name]:
            tweet = rows["src" if ENDS[name][0] == "Tweet" else "dst"].to_numpy()
            at = np.where(at == UNDATED, created[tweet], at)
        edges[name] = rows.filter(at < until)

    profiles, users = snapshot.arrays.profiles, snapshot.tables.nodes["User"]
    owner = np.repeat(np.arange(users.height + 1), np.diff(profiles.start))
    visible = profiles.at < until
    if late_profiles:
        visible |= np.diff(owner, prepend=-1) > 0
    else:
        seen = np.bincount(owner[visible], minlength=users.height + 1)[:-1] > 0
        known = pl.Series(seen) | (users["observed_at"].fill_null(UNDATED) < until)
        users = users.with_columns(pl.when(known).then(name) for name in _OBSERVED)
    start = index(owner[visible], np.arange(visible.sum()), users.height + 1).start
    is_earlier = pl.col("created_at").fill_null(UNDATED) < until
    tweets = snapshot.tables.nodes["Tweet"].with_columns(
        pl.when(is_earlier).then(pl.exclude("key"))
    )
    tables = Tables(
        snapshot.tables.nodes | {"User": users, "Tweet": tweets},
        edges,
        snapshot.tables.ties.filter(pl.col("at") < until),
        snapshot.tables.retweet_clients.join(edges["RETWEETED"], on=["src", "dst"], how="semi"),
    )
    earlier = History(start, start[1:], profiles.at[visible], profiles.values[visible])
    return replace(snapshot, tables=tables, arrays=build(tables)._replace(profiles=earlier))
