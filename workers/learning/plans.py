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


def plan_for(db: Database, snapshot: Snapshot, request: dict[str, Any]) -> Plan:
    """`request` holds the parameters of a `FitRequest`."""
    since, until = (
        request[key] and to_millis(parse_time(request[key])) for key in ("since", "until")
    )
    return Plan(
        model=request.get("model"),
        since=since,
        until=until,
        seed=request["seed"],
        scope=None if request["scope"] is None else scope_users(db, snapshot, request["scope"]),
        settings=request["settings"],
        late_profiles=request["late_profiles"],
        budget=parse_span(request["budget"]),
        device=request["device"],
        options=request,
    )


def scope_users(db: Database, snapshot: Snapshot, cypher: str) -> np.ndarray:
    """The snapshot's numbers for the users that an analyst's query returns."""
    users = snapshot.users(pl.Series(scope_ids(db, cypher), dtype=pl.String))
    users = users[users < len(snapshot.user_ids)]
    if not len(users):
        raise Problem("The scope returns no user of this graph; try it with `flockgraph query`.")
    return users
