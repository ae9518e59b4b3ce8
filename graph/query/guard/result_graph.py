"""The nodes and edges in a query's result, each once, ready to be drawn."""

from collections.abc import Iterator
from typing import Any

from graph.core.db import Database
from graph.core.schema import KEYS
from graph.query.guard.run import Result, run_query
from graph.query.guard.values import JsonNode, JsonRelationship

MAX_NODES, MAX_EDGES = 1000, 5000
CAPTION_LENGTH = 60
_ENDS = ("source", "target")
_BY_ELEMENT_ID = "UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id RETURN n"

Element = dict[str, Any]


def network_of(db: Database, result: Result) -> dict[str, Any]:
    """`nodes`, `edges` between them, and whether a limit has `truncated` them."""
    nodes: dict[str, JsonNode | None] = {}
    edges: dict[str, Element] = {}
    truncated = result.truncated
    for element in _elements(result):
        is_node = isinstance(element, JsonNode)
        ids = [element["element_id"]] if is_node else [element[end] for end in _ENDS]
        new = [id for id in dict.fromkeys(ids) if id not in nodes]
        one_edge_more = not is_node and element["id"] not in edges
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
        "edges": [edge for edge in edges.values() if all(nodes[edge[end]] for end in _ENDS)],
        "truncated": truncated,
    }


def _elements(result: Result) -> Iterator[Element]:
    for number, row in enumerate(result.rows):
        yield from _within(row)
        # Cypher cannot return an edge that is not stored, such as one between two users' tweets.
        cells = dict(zip(result.columns, row, strict=True))
        if all(isinstance(cells.get(end), JsonNode) for end in _ENDS):
            ends = {end: cells.pop(end)["element_id"] for end in _ENDS}
            kind = cells.pop("type") if isinstance(cells.get("type"), str) else None
            yield {"id": f"row:{number}", "type": kind, **ends, "properties": cells}


def _within(value: Any) -> Iterator[Element]:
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


def _drawn(node: JsonNode) -> Element:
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
    signs = {"screen_name": "@", "tag": "#", "text": "", "name": "", "url": "", "id": ""}
    found = node["properties"]
    names = (f"{sign}{found[name]}" for name, sign in signs.items() if found.get(name))
    text = " ".join(next(names, ":".join(node["labels"])).split())
    return text if len(text) <= CAPTION_LENGTH else f"{text[: CAPTION_LENGTH - 1]}…"
