"""Resolve a request's slice and spans against a snapshot."""

from typing import Any

from graph.core.clock import parse_span
from graph.core.db import Database
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice, filters_in
from ml.core.plan import Plan


def plan_for(db: Database, snapshot: Snapshot, request: dict[str, Any]) -> Plan:
    """`request` holds the parameters of a `FitRequest`."""
    cut = Slice(**filters_in(request)).resolve(snapshot, db)
    return Plan(
        model=request.get("model"),
        since=cut.since,
        until=cut.until,
        seed=request["seed"],
        scope=cut.users,
        tweets=cut.tweets,
        sharers=cut.sharers,
        settings=request["settings"],
        late_profiles=request["late_profiles"],
        budget=parse_span(request["budget"]),
        device=request["device"],
        options=request,
    )
