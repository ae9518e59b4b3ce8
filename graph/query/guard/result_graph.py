"""The nodes and edges in a query's result, each once, ready to be drawn."""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

from graph.core.db import Database
from graph.core.schema import KEYS
from graph.query.guard.json_values import JsonNode, JsonRelationship
from graph.query.guard.run import Result, run_query

MAX_NODES, MAX_EDGES = 1000, 5000
CAPTION_LENGTH = 60
_ENDS = ("source", "target")
_BY_ELEMENT_ID = "UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id RETURN n"


class DrawnNode(TypedDict):
    id: str
    label: str | None
    key: Any
    caption: str
    properties: dict[str, Any]


class DrawnEdge(TypedDict):
    id: str
    type: str | None
    source: str
    target: str
    properties: dict[str, Any]


class Drawing(TypedDict):
    """A result's nodes and the edges between them, and whether a limit cut them short."""

    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    truncated: bool


class QueryResult(TypedDict):
    """A query's rows. The `network` is there if it was requested, and `warnings` if any."""

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    network: NotRequired[Drawing]
    warnings: NotRequired[list[str]]


def query_result(db: Database, result: Result, *, network: bool = False) -> QueryResult:
    """The result as a reply, with its nodes and edges as a `network` if that is asked for."""
    reply = QueryResult(columns=result.columns, rows=result.rows, truncated=result.truncated)
    if result.warnings:
        reply["warnings"] = result.warnings
    if network:
        reply["network"] = network_of(db, result)
    return reply


def network_of(db: Database, result: Result) -> Drawing:
    """The distinct nodes and edges in a result's rows, up to MAX_NODES and MAX_EDGES."""
    nodes: dict[str, JsonNode | None] = {}
    edges: dict[str, DrawnEdge] = {}
    truncated = result.truncated
    for element in _elements(result):
        if isinstance(element, JsonNode):
            ids, one_edge_more = [element["element_id"]], False
        else:
            ids, one_edge_more = [element["source"], element["target"]], element["id"] not in edges
        new = [id for id in dict.fromkeys(ids) if id not in nodes]
        if len(nodes) + len(new) > MAX_NODES or len(edges) + one_edge_more > MAX_EDGES:
            truncated = True
            continue
        nodes |= dict.fromkeys(new)
        if isinstance(element, JsonNode):
            nodes[ids[0]] = element
        else:
            edges[element["id"]] = element
    # A relationship arrives without its ends, unless the query returns those too.
    if absent := [id for id, node in nodes.items() if node is None]:
        nodes |= {
            n["element_id"]: n for (n,) in run_query(db, _BY_ELEMENT_ID, {"ids": absent}).rows
        }
    return {
        "nodes": [_drawn(node) for node in nodes.values() if node],
        "edges": [
            edge for edge in edges.values() if nodes[edge["source"]] and nodes[edge["target"]]
        ],
        "truncated": truncated,
    }


def _elements(result: Result) -> Iterator[JsonNode | DrawnEdge]:
    for number, row in enumerate(result.rows):
        yield from _within(row)
        # Cypher cannot return an edge that is not stored, such as one between two users' tweets.
        cells = dict(zip(result.columns, row, strict=True))
        if all(isinstance(cells.get(end), JsonNode) for end in _ENDS):
            source, target = (cells.pop(end)["element_id"] for end in _ENDS)
            kind = cells.pop("type") if isinstance(cells.get("type"), str) else None
            yield DrawnEdge(
                id=f"row:{number}", type=kind, source=source, target=target, properties=cells
            )


def _within(value: Any) -> Iterator[JsonNode | DrawnEdge]:
    match value:
        case JsonNode():
            yield value
        case JsonRelationship():
            yield {
                "id": f"edge:{value['element_id']}",
                "type": value["type"],
                "source": value["start"],
                "target": value["end"],
                "properties": value["properties"],
            }
        case dict() | list():
            for item in value.values() if isinstance(value, dict) else value:
                yield from _within(item)


def _drawn(node: JsonNode) -> DrawnNode:
    label, properties = next(iter(node["labels"]), None), node["properties"]
    key = properties.get(KEYS.get(label or "", "id"))
    return {
        "id": node["element_id"],
        "label": label,
        "key": key,
        "caption": caption(node),
        "properties": properties,
    }


def caption(node: JsonNode) -> str:
    """What people would call the node, on one short line."""
    prefixes = {"screen_name": "@", "tag": "#", "text": "", "name": "", "url": "", "id": ""}
    properties = node["properties"]
    names = (
        f"{prefix}{properties[name]}" for name, prefix in prefixes.items() if properties.get(name)
    )
    text = " ".join(next(names, ":".join(node["labels"])).split())
    return text if len(text) <= CAPTION_LENGTH else f"{text[: CAPTION_LENGTH - 1]}…"
