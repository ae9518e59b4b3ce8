"""From a request's words to a plan in the snapshot's numbers."""

from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import parse_span, to_millis
from graph.core.db import Database
from graph.core.errors import Problem
from graph.ingest.formats.times import parse_time
from graph.query.guard import scope_ids
from graph.snapshot.files import Snapshot
from ml.core.plan import Plan


def plan_for(db: Database, snapshot: Snapshot, asked: dict[str, Any]) -> Plan:
    """`asked` holds the parameters of a `FitRequest`."""
    since, until = (asked[key] and to_millis(parse_time(asked[key])) for key in ("since", "until"))
    return Plan(
        model=asked.get("model"),
        since=since,
        until=until,
        seed=asked["seed"],
        readers=None if asked["scope"] is None else scope_users(db, snapshot, asked["scope"]),
        settings=asked["settings"],
        late_profiles=asked["late_profiles"],
        live_window=asked.get("live") and parse_span(asked["live"]),
        outcome_window=asked.get("outcome_window") and parse_span(asked["outcome_window"]),
        budget=parse_span(asked["budget"]),
        device=asked["device"],
    )


def scope_users(db: Database, snapshot: Snapshot, cypher: str) -> np.ndarray:
    """The snapshot's numbers for the users that an analyst's query returns."""
    users = snapshot.users(pl.Series(scope_ids(db, cypher), dtype=pl.String))
    users = users[users < len(snapshot.user_ids)]
    if not len(users):
        raise Problem("The scope returns no user of this graph; try it with `flockgraph query`.")
    return users
