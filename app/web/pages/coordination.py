from contextlib import suppress
from typing import Any

from flask import request

from app.web.calls import call
from app.web.pages import charts
from app.web.pages.browse import cards_of
from app.web.pages.site import Values, answer, from_address, page
from graph.core.errors import NotFound
from workers.operations.analyze.anomalies import get_user_anomalies
from workers.operations.analyze.coordination import (
    get_coordination_evidence,
    get_coordination_group,
    get_coordination_run,
    list_coordination_edges,
    list_coordination_groups,
    list_coordination_runs,
    start_coordination,
)
from workers.operations.core import Page

EDGES = 500
MEMBERS = 200


@page("/coordination", "coordination.html")
def runs() -> Values:
    paging, runs = from_address(Page, limit=25), call(list_coordination_runs)["runs"]
    named = request.args.get("run")
    run = call(get_coordination_run, id=named) if named else next(iter(runs), None)
    groups = call(list_coordination_groups, id=run["id"], **vars(paging))["groups"] if run else []
    return {
        "runs": runs,
        "run": run,
        "groups": groups,
        "paging": paging,
        "search": start_coordination,
    }


@page("/coordination/<run_id>/<int:number>", "group.html")
def group(run_id: str, number: int) -> Values:
    run = call(get_coordination_run, id=run_id)
    group = call(get_coordination_group, id=run["id"], number=number, limit=MEMBERS)
    edges = call(list_coordination_edges, id=run["id"], group=number, limit=EDGES)["edges"]
    users = cards_of("User", {end for edge in edges for end in (edge["source"], edge["target"])})
    edges = [edge for edge in edges if edge["source"] in users and edge["target"] in users]
    network = charts.user_network(users.values(), edges) | {"undirected": True}
    return {"run": run, "group": group, "edges": edges, "users": users, "network": network}


@page("/parts/evidence", "parts/evidence.html")
def evidence() -> Values:
    evidence = answer(get_coordination_evidence, id=request.args["run"], limit=20)
    return {**evidence, "users": cards_of("User", [evidence["source"], evidence["target"]])}


@page("/parts/signs", "parts/signs.html")
def signs() -> Values:
    """One account's coordinated group and signs of automation, where it has them."""
    user_id, values = request.args["id"], dict[str, Any]()
    for run in call(list_coordination_runs)["runs"][:1]:
        values["run"] = run
        for edge in call(list_coordination_edges, id=run["id"], user_id=user_id, limit=1)["edges"]:
            values["group"] = call(
                get_coordination_group, id=run["id"], number=edge["group"], limit=1
            )
    with suppress(NotFound):
        values["account"] = call(get_user_anomalies, id=user_id)
    return values
