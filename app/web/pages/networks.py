"""Networks for network.js to draw, and their download as GEXF.

A drawing has `nodes` with `id`, `caption`, `kind`, `href` and `properties`, and `edges` with
`source`, `target`, `kind` and `weight`. An edge may have a `start` and an `end`, and a node a
`size` and a `group`. A `kind` sets the colour.
"""

import io
import tempfile
from pathlib import Path
from typing import Any

from flask import send_file
from pydantic import BaseModel, Field, JsonValue
from werkzeug import Response
lazy import numpy as np
lazy import polars as pl

from app.web.calls import body, validated
from app.web.pages import charts
from app.web.pages.site import page, site
lazy from graph.query.export.columns import properties
lazy from graph.query.export.user_network import labelled
lazy from ml.analyses.communities.layout import layout
lazy from workers.export.files import Spool
lazy from workers.export.xml_files import write_gexf

_LIKE, _RETWEET, _REPLY, _QUOTE = (charts.COLOURS[a] for a in ("like", "retweet", "reply", "quote"))
_KINDS = {
    charts.BLUE: ("human", "User", "link", "POSTED"),
    charts.RED: ("bot",),
    _LIKE: ("like", "LIKED", "text"),
    _RETWEET: ("retweet", "RETWEETED", "Tweet"),
    _REPLY: ("reply", "REPLIED", "Link"),
    _QUOTE: ("quote", "QUOTED", "this account", "Hashtag", "hashtags"),
    "#2fa4bd": ("mention", "MENTIONS"),
}
_COLOURS = {kind: colour for colour, kinds in _KINDS.items() for kind in kinds}


class DrawnNode(BaseModel):
    id: str
    caption: str
    kind: str | None = None
    label: str | None = None
    key: JsonValue = None
    properties: dict[str, JsonValue] = {}

    @property
    def exported_id(self) -> str:
        """A query's node is named as `export` names it, not by Neo4j's internal id."""
        prefix = "" if self.label == "User" else f"{self.label}:".lower()
        return self.id if self.key is None else f"{prefix}{self.key}"


class DrawnEdge(BaseModel):
    source: str
    target: str
    kind: str | None = None
    weight: float | None = None
    start: str | None = None
    end: str | None = None


class Drawing(BaseModel):
    nodes: list[DrawnNode] = Field(min_length=1)
    edges: list[DrawnEdge]
    undirected: bool = False


@site.app_template_filter()
def laid_out(drawing: dict[str, Any]) -> dict[str, Any]:
    """The drawing with each node's `x` and `y`, and the `colours` of its kinds."""
    nodes, edges = drawing["nodes"], drawing["edges"]
    row = {node["id"]: number for number, node in enumerate(nodes)}
    ends = np.array([(row[e["source"]], row[e["target"]]) for e in edges], int).reshape(-1, 2)
    groups = np.array([node["group"] for node in nodes]) if "group" in nodes[0] else None
    points = layout(len(nodes), ends, groups).round(5).tolist()
    placed = [node | {"x": x, "y": y} for node, (x, y) in zip(nodes, points, strict=True)]
    return {"colours": _COLOURS, **drawing, "nodes": placed}


@page("/parts/gexf", method="POST")
def drawing_as_gexf() -> Response:
    """The GEXF of a network that no address leads to, from what the page has drawn."""
    drawing = validated(Drawing, body())
    values = properties([node.properties | {"kind": node.kind} for node in drawing.nodes])
    ids = {node.id: node.exported_id for node in drawing.nodes}
    nodes = labelled(pl.Series([ids[node.id] for node in drawing.nodes]), values).with_columns(
        label=pl.Series([node.caption for node in drawing.nodes])
    )
    schema = dict.fromkeys(DrawnEdge.model_fields, pl.String) | {"weight": pl.Float64}
    edges = pl.DataFrame([vars(edge) for edge in drawing.edges], schema, strict=False)
    times = pl.col("start", "end").str.to_datetime("%+", time_unit="ms", strict=False)
    edges = edges.with_columns(times, pl.col("source", "target").replace(ids))
    return gexf_file(nodes, edges, directed=not drawing.undirected)


def gexf_file(nodes: pl.DataFrame, edges: pl.DataFrame, *, directed: bool) -> Response:
    """The download of frames such as `workers.export.xml_files` takes."""
    file = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        spools = [
            Spool(list(rows.iter_slices()) or [rows], Path(folder), lambda count: None)
            for rows in (nodes, edges)
        ]
        write_gexf(spools[0], spools[1], file, directed=directed)
    file.seek(0)
    return send_file(file, "application/gexf+xml", as_attachment=True, download_name="network.gexf")
