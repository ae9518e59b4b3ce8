"""Neo4j's values as JSON."""

import base64
import json
import math
import re
from typing import Any

from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
# The driver pads fractions of a second to nine digits.
_PADDING = re.compile(r"(?:\.0{9}|(?<=\.\d{3})0{6}|(?<=\.\d{6})0{3})(?!\d)")


class JsonNode(dict[str, Any]):
    """A node as JSON. The type tells it from a map with the same keys."""


class JsonRelationship(dict[str, Any]):
    """A relationship as JSON. The type tells it from a map with the same keys."""


def to_json(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else _NOT_FINITE[str(value)]
        case list():
            return [to_json(item) for item in value]
        case dict():
            return {key: to_json(item) for key, item in value.items()}
        case Node():
            return JsonNode(
                element_id=value.element_id,
                labels=sorted(value.labels),
                properties=_properties(value),
            )
        case Relationship():
            start, end = (node.element_id for node in value.nodes if node is not None)
            return JsonRelationship(
                element_id=value.element_id,
                type=value.type,
                start=start,
                end=end,
                properties=_properties(value),
            )
        case Path():
            return {
                "nodes": to_json(list(value.nodes)),
                "relationships": to_json(list(value.relationships)),
            }
        case DateTime() | Time():
            return _PADDING.sub("", value.iso_format()).replace("+00:00", "Z")
        case Date() | Duration():
            return value.iso_format()
        case Point():
            return {"srid": value.srid, **dict(zip("xyz", map(to_json, value), strict=False))}
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Vector():
            return to_json(value.to_native())
    # A UUID, or a type of a newer server.
    return str(value)


def as_text(value: Any) -> str:
    """A JSON value as a cell's text: a string as it is, null as nothing, and the rest as JSON."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _properties(entity: Node | Relationship) -> dict[str, Any]:
    return {key: to_json(entity[key]) for key in sorted(entity.keys())}
