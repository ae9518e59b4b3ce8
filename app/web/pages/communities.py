"""The runs of `analyze network`: a run's drawing and communities, and the page of each."""

from collections.abc import Sequence
from typing import Any

from flask import after_this_request, request
from werkzeug import Response
lazy import polars as pl

from app.output.colours import community_colour
from app.web.calls import WebContext, call
from app.web.headers import allow_webgl
from app.web.pages import charts
from app.web.pages.browse import cards_of
from app.web.pages.formatting import user_url
from app.web.pages.listing import Listing, Row, paged, rows_of
from app.web.pages.networks import gexf_file
from app.web.pages.site import Values, from_address, page, site
from app.web.pages.slices import current_slice
from graph.snapshot.slice import filters_in
from workers.operations.analyze import network
lazy from graph.ingest.batch import TIME
lazy from graph.query.export.user_network import labelled
lazy from graph.results.communities import names

# A drawing has the most central users and the heaviest ties, and labels the largest communities.
MAX_NODES, MAX_EDGES, LABELLED = 30_000, 50_000, 40
# Each colour of ties is a trace, so the ties of all but the largest communities are grey.
COLOURED = 20
# A drawing of more users and ties than this needs WebGL to be smooth.
SVG_LIMIT = 10_000

site.add_app_template_filter(community_colour)


@page("/communities", "communities.html")
def communities() -> Values:
    """Show the run that the address names, or the newest of the page's slice."""
    runs, named = call(network.list_network_runs)["runs"], request.args.get("run")
    filters = current_slice().filters()
    of_slice = (run for run in runs if filters_in(run["parameters"]) == filters)
    run = call(network.get_network_run, id=named) if named else next(of_slice, None)
    values = {"runs": runs, "run": run, "analysis": network.analyze_network}
    if not run:
        return values
    if _needs_webgl(run):
        after_this_request(allow_webgl)
    fetch = rows_of(network.list_communities, "communities", id=run["id"])

    def briefly(limit: int, offset: int) -> Sequence[Row]:
        return [_brief(one) for one in fetch(limit, offset)]

    listed = paged("communities", briefly, 10, run["community_count"])
    typical = cards_of("Tweet", (id for one in listed.rows for id in one["tweet_ids"]))
    return values | {"communities": listed, "typical": typical, "members": _members(run["id"])}


@page("/communities/<run_id>/<int:number>", "community.html")
def community(run_id: str, number: int) -> Values:
    run = call(network.get_network_run, id=run_id)
    one = call(network.get_community, id=run["id"], number=number)
    return {
        "run": run,
        "one": one,
        "members": _members(run["id"], number),
        "typical": list(cards_of("Tweet", one["tweet_ids"]).values()),
        "chart": charts.bars(one["timeline"]["at"], one["timeline"]["counts"]),
    }


@page("/parts/communities", "parts/communities.html")
def whole_network() -> Values:
    run = call(network.get_network_run, id=request.args["run"])
    return {"run": run, "drawing": drawing_of(run) | {"webgl": _needs_webgl(run)}}


@page("/communities/<run_id>/network.gexf")
def whole_network_file(run_id: str) -> Response:
    context, run = WebContext(), call(network.get_network_run, id=run_id)
    users, ties = network.users_and_ties(context, run, run["users"])
    name = pl.col("community").replace_strict(
        names(context.db, run["id"]), default=None, return_dtype=pl.String
    )
    nodes = labelled(users["user_id"], users.drop("user_id").with_columns(community_name=name))
    ids = users["user_id"]
    edges = ties.select(
        "weight",
        pl.col("start", "end").cast(TIME),
        source=ids.gather(ties["src"]),
        target=ids.gather(ties["dst"]),
        kind=pl.lit(run["network"]),
    )
    return gexf_file(nodes, edges, directed=run["directed"])


def drawing_of(run: network.NetworkRun) -> dict[str, Any]:
    """The run's network for `ui.network`, with each community in a colour of its own."""
    users, ties = network.users_and_ties(WebContext(), run, MAX_NODES)
    largest = call(network.list_communities, id=run["id"], limit=LABELLED)["communities"]
    nodes = [
        {
            "id": place,
            "caption": _caption(user),
            "kind": user["community"],
            "group": user["community"],
            "size": float(f"{user['pagerank']:.3g}"),
            "href": user_url(user["user_id"]),
            "properties": {
                "community": user["community"],
                "PageRank": f"{user['pagerank']:.3g}",
                "betweenness": f"{user['betweenness']:.3g}",
                "k-core": user["core"],
            },
        }
        for place, user in enumerate(users.iter_rows(named=True))
    ]
    ties = ties.sort("weight", descending=True, maintain_order=True)
    src, dst = (users["community"].gather(ties[end]) for end in ("src", "dst"))
    edges = ties.select(
        source="src", target="dst", kind=pl.when(src == dst, src < COLOURED).then(src)
    )
    labels = [
        {
            "group": one["community"],
            "caption": f"{one['community']} {one['name'] or ', '.join(one['terms'][:2])}".strip(),
            "href": f"/communities/{run['id']}/{one['community']}",
        }
        for one in largest
        if one["name"] or one["terms"] or one["community"] < 10
    ]
    return {
        "nodes": nodes,
        "edges": edges.head(MAX_EDGES).to_dicts(),
        "undirected": not run["directed"],
        "labels": labels,
        "colours": {number: community_colour(number) for number in users["community"].unique()},
        "gexf": f"/communities/{run['id']}/network.gexf",
    }


def _needs_webgl(run: network.NetworkRun) -> bool:
    return run["users"] + run["edges"] > SVG_LIMIT


def _caption(user: Row) -> str:
    return f"@{user['screen_name']}" if user["screen_name"] else user["user_id"]


def _brief(community: Row) -> Row:
    """A community as a table's row."""
    leaders = [_caption(user) for user in community["top"]]
    flat = {key: v for key, v in community.items() if key not in ("ties", "timeline", "top")}
    return flat | {"led_by": leaders}


def _members(run: str, number: int | None = None) -> Listing:
    by = from_address(network.MemberList).by
    return paged(
        "members", rows_of(network.list_members, "members", id=run, number=number, by=by), 20
    )
