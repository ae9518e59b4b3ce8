"""The REST calls, each with a form to try it, from the OpenAPI document."""

import json
from typing import Any

from app.web.pages.site import page
from app.web.rest import openapi
from app.web.rest.routing import PREFIX

Schema = dict[str, Any]
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False}


@page("/docs", "docs.html")
def docs() -> dict[str, Any]:
    calls = [
        _call(method.upper(), path.removeprefix(PREFIX), operation)
        for path, operations in sorted(openapi.document()["paths"].items())
        for method, operation in operations.items()
    ]
    return {"calls": calls, "prefix": PREFIX}


def _call(method: str, path: str, operation: Schema) -> dict[str, Any]:
    summary, _, role = operation["description"].rpartition("\n\n")
    body = _json_schema(operation.get("requestBody", {}))
    replies = {s: _json_schema(r) for s, r in operation["responses"].items() if s != "default"}
    return {
        "id": operation["operationId"],
        "method": method,
        "path": path,
        "summary": summary,
        "role": role,
        "parameters": operation["parameters"],
        "example": body and json.dumps(_example(body), indent=2),
        "body": body and _properties(body),
        "replies": {status: _properties(found) for status, found in replies.items() if found},
    }


def _json_schema(message: Schema) -> Schema | None:
    found: Schema | None = message.get("content", {}).get("application/json", {}).get("schema")
    return found


def _resolved(schema: Schema) -> Schema:
    """Follow references, and take the first of alternatives."""
    if "$ref" in schema:
        schemas = openapi.document()["components"]["schemas"]
        return _resolved(schemas[schema["$ref"].rpartition("/")[2]])
    others = schema.get("anyOf") or schema.get("oneOf")
    return _resolved(others[0]) if others else schema


def _example(schema: Schema) -> Any:
    """The least that the schema asks for."""
    schema = _resolved(schema)
    if known := schema.get("examples") or schema.get("enum"):
        return known[0]
    if schema.get("type") == "array":
        return [_example(schema.get("items", {}))]
    if schema.get("type") == "object":
        return {name: _example(schema["properties"][name]) for name in schema.get("required", ())}
    return schema.get("const", _BLANKS.get(schema.get("type", "")))


def _properties(schema: Schema) -> list[dict[str, Any]]:
    schema = _resolved(schema)
    return [
        {
            "name": name,
            "type": _resolved(own).get("type", "any"),
            "required": name in schema.get("required", ()),
            "help": own.get("description", ""),
        }
        for name, own in schema.get("properties", {}).items()
    ]
