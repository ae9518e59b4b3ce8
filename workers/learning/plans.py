"""Resolve a request's times, spans and scope against a snapshot."""

from typing import Any

from graph.core.clock import parse_span
from graph.core.db import Database
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Slice
from ml.core.plan import Plan


def plan_for(db: Database, snapshot: Snapshot, request: dict[str, Any]) -> Plan:
    """`request` holds the parameters of a `FitRequest`."""
    period_and_scope = {name: request[name] for name in ("since", "until", "scope")}
    cut = Slice(**period_and_scope).resolve(snapshot, db)
    return Plan(
        model=request.get("model"),
        since=cut.since,
        until=cut.until,
        seed=request["seed"],
        scope=cut.users,
        settings=request["settings"],
        late_profiles=request["late_profiles"],
        budget=parse_span(request["budget"]),
        device=request["device"],
        options=request,
    )
