"""The editor's content is a saved query without a name, whose defaults are its values."""

import time
from typing import Any, get_args

from flask import request
from werkzeug import Response

from app.api import query as api
from app.api.routing import json_body, reply
from app.api.saved import get_saved, list_saved
from app.api.state import state
from app.pages.cells import address, pieces
from app.pages.site import asked, page
from graph import saved
from graph.saved.query import Kind

SHOWN_ROWS = 500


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
    _, found = _run(asked(api.Asked))
    if isinstance(found, Response):
        return found
    return reply([dict(zip(found["columns"], row, strict=True)) for row in found["rows"]])


def _run(options: api.Asked) -> tuple[saved.Definition, Any]:
    definition = json_body(saved.Definition)
    values = saved.bind(state().db, saved.SavedQuery(name="query", **vars(definition)), {})
    return definition, api.answer(options, "query", definition.cypher, values, parameters=values)


def _kind(node: dict[str, Any]) -> str | None:
    """What gives a node its colour."""
    return "bot" if node["properties"].get("label") == "bot" else node["label"]
