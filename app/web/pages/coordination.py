from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from flask import request

from app.web.calls import call, run
from app.web.pages import charts
from app.web.pages.browse import cards_of
from app.web.pages.listing import Listing, Row, paged, rows_of
from app.web.pages.site import Values, page
from app.web.pages.slices import current_slice
from graph.core.errors import NotFound
from graph.snapshot.slice import filters_in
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

DRAWN_TIES = 500
ROWS = 15


@page("/coordination", "coordination.html")
def searches() -> Values:
    """Show the search that the address names, or else the newest of its slice."""
    runs, filters = call(list_coordination_runs)["runs"], current_slice().filters()
    own = [one for one in runs if filters_in(one["parameters"]) == filters]
    values = {"runs": own + [one for one in runs if one not in own], "search": start_coordination}
    named = request.args.get("run")
    if not (shown := call(get_coordination_run, id=named) if named else next(iter(own), None)):
        return values
    groups = rows_of(list_coordination_groups, "groups", id=shown["id"])
    return values | {"run": shown, "groups": paged("groups", groups, total=shown["groups"])}


@page("/coordination/<run_id>/<int:number>", "group.html")
def group(run_id: str, number: int) -> Values:
    search = call(get_coordination_run, id=run_id)
    group = call(get_coordination_group, id=search["id"], number=number, limit=1)
    edges = rows_of(list_coordination_edges, "edges", id=search["id"], group=number)
    members = rows_of(get_coordination_group, "members", id=search["id"], number=number)
    lists = {
        "ties": paged("ties", lambda *page: _with_handles(edges(*page)), ROWS, group["edges"]),
        "members": paged("members", members, ROWS, group["size"]),
    }
    drawn = edges(DRAWN_TIES, 0)
    users = _ends_of(drawn)
    drawn = [edge for edge in drawn if edge["source"] in users and edge["target"] in users]
    network = charts.user_network(users.values(), drawn) | {"undirected": True}
    return {"run": search, "group": group, "drawn": drawn, "network": network, **lists}


@page("/parts/evidence", "parts/evidence.html")
def evidence() -> Values:
    pair = {name: request.args.get(name) for name in ("source", "target")}
    asked = {"id": request.args["run"], **pair}

    def matches(place: int, edge: Row) -> Listing:
        def fetch(limit: int, offset: int) -> Sequence[Row]:
            if offset + limit <= len(edge["matches"]):
                return list(edge["matches"][offset : offset + limit])
            longer = get_coordination_evidence.local_request(asked | {"limit": offset + limit})
            return run(get_coordination_evidence, longer)["edges"][place]["matches"][offset:]

        return paged(f"same_{edge['kind']}", fetch, ROWS, edge["total"])

    evidence = call(get_coordination_evidence, **asked, limit=ROWS + 1)
    lists = [matches(place, edge) for place, edge in enumerate(evidence["edges"])]
    posts = (match[side]["tweet_id"] for one in lists for match in one.rows for side in pair)
    cards = {"users": _ends_of([evidence]), "tweets": cards_of("Tweet", posts)}
    return {**evidence, **cards, "lists": lists}


@page("/parts/signs", "parts/signs.html")
def signs() -> Values:
    """One account's group in each search for coordination, and its signs of automation."""
    user_id, runs = request.args["id"], call(list_coordination_runs)["runs"]
    groups = [
        (one, call(get_coordination_group, id=one["id"], number=edge["group"], limit=1))
        for one in runs
        for edge in call(list_coordination_edges, id=one["id"], user_id=user_id, limit=1)["edges"]
    ]
    values: dict[str, Any] = {"runs": runs, "groups": groups}
    with suppress(NotFound):
        values["account"] = call(get_user_anomalies, id=user_id)
    return values


def _ends_of(edges: Sequence[Row]) -> Values:
    return cards_of("User", {edge[end] for edge in edges for end in ("source", "target")})


def _with_handles(edges: Sequence[Row]) -> list[Row]:
    handles = {user_id: card["screen_name"] for user_id, card in _ends_of(edges).items()}
    return [
        {**edge, **{f"{end}_handle": handles.get(edge[end]) for end in ("source", "target")}}
        for edge in edges
    ]
