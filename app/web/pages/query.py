"""The editor's content is a saved query without a name, whose defaults are its values."""

import time
from typing import Any, get_args

from flask import request
from werkzeug import Response

from app.web.pages.cells import address, pieces
from app.web.pages.site import asked, page
from app.web.rest import query as api
from app.web.rest.routing import json_body, reply
from app.web.rest.saved import get_saved, list_saved, saved_answer
from graph.query import saved
from graph.query.guard import Limits
from graph.query.saved.definition import Kind

SHOWN_ROWS, DOWNLOAD_ROWS = 500, 1_000_000


@page("/query", "query.html")
def query() -> dict[str, Any]:
    name = request.args.get("saved")
    opened = get_saved(name).model_dump(mode="json") if name else None
    return list_saved() | {"opened": opened, "kinds": get_args(Kind)}


@page("/parts/schema", "parts/schema.html")
def schema() -> dict[str, Any]:
    return api.schema()


@page("/parts/result", "parts/result.html", "POST")
def result() -> dict[str, Any]:
    started = time.monotonic()
    definition, found = _run(api.Asked(network=True))
    drawn = found["network"]
    nodes = [
        node | {"kind": _kind(node), "href": address(node["label"], node["key"])}
        for node in drawn["nodes"]
    ]
    edges = [
        {"source": e["source"], "target": e["target"], "kind": e["type"]}
        | {"weight": e["properties"].get("weight")}
        for e in drawn["edges"]
    ]
    return found | {
        "seconds": time.monotonic() - started,
        "shown": [
            list(map(pieces, found["columns"], row, strict=True))
            for row in found["rows"][:SHOWN_ROWS]
        ],
        "view": definition.view if nodes else "table",
        "network": drawn | {"nodes": nodes, "edges": edges},
    }


@page("/parts/download", method="POST")
def download() -> Response:
    limits = Limits.with_defaults(rows=DOWNLOAD_ROWS)
    _, found = _run(api.Asked(format=asked(api.Asked).format), limits)
    if isinstance(found, Response):
        return found
    response = reply([dict(zip(found["columns"], row, strict=True)) for row in found["rows"]])
    response.headers["X-Truncated"] = str(found["truncated"] or "cut_by" in found).lower()
    return response


def _run(options: api.Asked, limits: Limits | None = None) -> tuple[saved.Definition, Any]:
    definition = json_body(saved.Definition)
    query = saved.SavedQuery(name="query", **vars(definition))
    return definition, saved_answer(options, query, limits)


def _kind(node: dict[str, Any]) -> str | None:
    """What gives a node its colour."""
    return "bot" if node["properties"].get("label") == "bot" else node["label"]
