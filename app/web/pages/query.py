"""The editor's content is a saved query without a name, whose defaults are its values."""

import time
from collections.abc import Mapping
from typing import Any, get_args

from flask import request
from werkzeug import Response

from app.web.calls import body, call, query_file, run, validated
from app.web.pages.cells import address, as_plain_table, pieces
from app.web.pages.listing import paged
from app.web.pages.site import Values, page
from graph.query.guard import Limits
from graph.query.saved import Definition
from graph.query.saved.definition import Kind
from workers.operations import browse
from workers.operations.saved import DraftRun, get_saved, list_saved, run_draft

SHOWN_ROWS, DOWNLOAD_ROWS = 100, 1_000_000


@page("/query", "query.html")
def query() -> Values:
    name = request.args.get("saved")
    opened = call(get_saved, name=name).model_dump(mode="json") if name else None
    return {**call(list_saved), "opened": opened, "kinds": get_args(Kind)}


@page("/parts/schema", "parts/schema.html")
def schema() -> Values:
    return call(browse.schema)


@page("/parts/result", "parts/result.html", "POST")
def result() -> Values:
    started, definition = time.monotonic(), validated(Definition, body())
    result = call(run_draft, definition=definition, network=True)
    network = result["network"]
    nodes = [
        {**node, "kind": _kind(node), "href": address(node["label"], node["key"])}
        for node in network["nodes"]
    ]
    edges = [
        {
            "source": e["source"],
            "target": e["target"],
            "kind": e["type"],
            **_measures(e["properties"]),
        }
        for e in network["edges"]
    ]
    records = [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]
    rows = paged("result", records, SHOWN_ROWS)
    return {
        **result,
        "page": rows,
        "seconds": time.monotonic() - started,
        "shown": [[pieces(*cell) for cell in row.items()] for row in rows.rows],
        "view": definition.view if nodes else "table",
        "network": {**network, "nodes": nodes, "edges": edges},
    }


@page("/parts/download", method="POST")
def download() -> Response:
    draft = DraftRun(definition=validated(Definition, body()))
    result = run(run_draft, draft, limits=Limits.with_defaults(rows=DOWNLOAD_ROWS))
    format = request.args.get("format", "json")
    plain = as_plain_table(result["columns"], result["rows"]) if format == "csv" else {}
    return query_file({**result, **plain}, "query", format)


def _measures(edge: Mapping[str, Any]) -> dict[str, Any]:
    """An edge's weight and period, from its properties or its row's other columns."""
    weight = edge.get("weight") if isinstance(edge.get("weight"), int | float) else None
    texts = {name: value for name, value in edge.items() if isinstance(value, str)}
    return {"weight": weight, "start": texts.get("start", texts.get("at")), "end": texts.get("end")}


def _kind(node: Mapping[str, Any]) -> str | None:
    """What gives a node its colour."""
    return "bot" if node["properties"].get("label") == "bot" else node["label"]
