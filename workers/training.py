"""The training job: catch up with the graph, train, store and activate."""

from typing import Any

import numpy as np
import polars as pl

from graph.clock import parse_span, to_millis
from graph.db import Database
from graph.errors import Problem
from graph.formats.times import parse_time
from graph.guard import scope_ids
from graph.jobs import Run
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.written_back import write_model
from ml.store import Store
from ml.training import Plan, train


def run(db: Database, job: Run) -> dict[str, Any]:
    """`job.parameters` are those of a `TrainRequest`. Returns the new model's card."""
    asked = job.parameters
    snapshot = SnapshotCache(db).catch_up(job.report)
    since, until = (asked[key] and to_millis(parse_time(asked[key])) for key in ("since", "until"))
    plan = Plan(
        model=asked["model"],
        since=since,
        until=until,
        seed=asked["seed"],
        readers=None if asked["scope"] is None else scope_users(db, snapshot, asked["scope"]),
        settings=asked["settings"],
        late_profiles=asked["late_profiles"],
        live_window=asked["live"] and parse_span(asked["live"]),
        outcome_window=asked["outcome_window"] and parse_span(asked["outcome_window"]),
    )
    card, model = train(snapshot, plan, job.report)
    card |= {"job": job.id, "request": asked, "graph": snapshot.state.fingerprint()}
    store = Store()
    card = store.save_model(card, model.dump())
    write_model(db, card)
    return store.activate(card) if asked["activate"] else card


def scope_users(db: Database, snapshot: Snapshot, cypher: str) -> np.ndarray:
    """The snapshot's numbers for the users that an analyst's query returns."""
    users = snapshot.users(pl.Series(scope_ids(db, cypher), dtype=pl.String))
    users = users[users < len(snapshot.user_ids)]
    if not len(users):
        raise Problem("The scope returns no user of this graph; try it with `flockgraph query`.")
    return users
