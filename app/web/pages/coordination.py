from typing import Any

from flask import request

from app.web.pages import charts
from app.web.pages.browse import cards_of
from app.web.pages.forms import fields
from app.web.pages.site import asked, page
from app.web.rest.coordination import Slice
from app.web.state import state
from graph.results import anomalies, coordination
from ml.analyses.coordination.evidence import evidence
from ml.analyses.coordination.search import Search

EDGES = 500
MEMBERS = 200


@page("/coordination", "coordination.html")
def runs() -> dict[str, Any]:
    db, paging = state().db, asked(Slice, limit=25)
    found = coordination.runs(db)
    named = request.args.get("run")
    run = coordination.get_run(db, named) if named else next(iter(found), None)
    groups = coordination.groups(db, run["id"], paging.limit, paging.offset) if run else []
    return {"runs": found, "run": run, "groups": groups, "paging": paging, "form": fields(Search)}


@page("/coordination/<run_id>/<int:number>", "group.html")
def group(run_id: str, number: int) -> dict[str, Any]:
    db = state().db
    run = coordination.get_run(db, run_id)
    found = coordination.group(db, run["id"], number, MEMBERS)
    edges = coordination.edges(db, run["id"], group=number, limit=EDGES)
    linked = cards_of("User", {edge[end] for edge in edges for end in ("source", "target")})
    edges = [edge for edge in edges if edge["source"] in linked and edge["target"] in linked]
    network = charts.user_network(linked.values(), edges) | {"undirected": True}
    return {"run": run, "group": found, "edges": edges, "users": linked, "network": network}


@page("/parts/evidence", "parts/evidence.html")
def edge_evidence() -> dict[str, Any]:
    app, (run_id, source, target) = state(), (request.args[k] for k in ("run", "source", "target"))
    found = evidence(app.db, app.snapshot.get(), run_id, source, target, limit=20)
    return found | {"users": cards_of("User", [found["source"], found["target"]])}


@page("/parts/signs", "parts/signs.html")
def signs() -> dict[str, Any]:
    """What the analyses that need no labels found about one account."""
    db, user_id = state().db, request.args["id"]
    run = next(iter(coordination.runs(db)), None)
    ties = coordination.edges(db, run["id"], user_id=user_id, limit=1) if run else []
    group = coordination.group(db, run["id"], ties[0]["group"], 1) if run and ties else None
    return {"run": run, "group": group, "account": anomalies.account(db, user_id)}
