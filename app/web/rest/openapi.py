"""The OpenAPI document, made from the operations' requests and results."""

import re
from functools import cache
from importlib.metadata import version
from typing import Any, Union, get_args, get_origin

from pydantic import TypeAdapter

from app.web.calls import PREFIX
from app.web.errors import MEDIA_TYPE, ProblemDetails
from app.web.rest.routing import Route, routes
from graph.state.jobs import Job
from workers.operations.core import Operation, Queued
from workers.operations.core.requests import inputs

type Schema = dict[str, Any]
JSON = "application/json"


@cache
def document() -> Schema:
    types = {ProblemDetails, Job}
    for route in routes():
        types.update(kind for one in route.operations for kind in _results(one) - {Queued})
        if "body" in route.places.values():
            types.add(route.request)
    adapters: Any = [(kind, "validation", TypeAdapter(kind)) for kind in sorted(types, key=repr)]
    schemas, shared = TypeAdapter.json_schemas(
        adapters,
        ref_template="#/components/schemas/{model}",
    )
    references = {kind: schema for (kind, _), schema in schemas.items()}
    paths: Schema = {}
    for route in routes():
        path = PREFIX + re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _call(route, references, shared["$defs"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "flockgraph", "version": version("flockgraph")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": shared["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _results(operation: Operation[Any]) -> set[Any]:
    result = operation.result
    return set(get_args(result)) if get_origin(result) is Union else {result}


def _call(route: Route, references: dict[Any, Schema], components: Schema) -> Schema:
    first, request = route.operations[0], route.request.model_json_schema()
    description = first.description
    if route.is_shared:
        tasks = (f"- `{one.example['task']}`: {one.description}" for one in route.operations)
        description = "\n".join(["Start a job.\n", *tasks])
    in_address = {name: place for name, place in route.places.items() if place != "body"}
    # An address cannot spell an object.
    nested = {field.name for field in inputs(first.request) if field.kind in ("object", "json")}
    call: Schema = {
        "operationId": route.name,
        "tags": ["jobs" if route.is_shared else first.run.__module__.split(".")[2]],
        "summary": description.splitlines()[0],
        "description": f"{description}\n\nNeeds the role `{first.role}`.",
        "parameters": [
            {
                "name": name,
                "in": place,
                "required": place == "path" or name in request.get("required", ()),
                "schema": (schema := request["properties"][name]),
                "description": schema.get("description", ""),
                **({"example": schema["examples"][0]} if "examples" in schema else {}),
            }
            for name, place in in_address.items()
            if name not in nested
        ],
        "responses": _responses(route, references),
    }
    bodies = route.view.body if route.view else None
    if "body" in route.places.values():
        bodies = {JSON: references[route.request]}
        if in_address:
            bodies[JSON] = _without(components[bodies[JSON]["$ref"].rpartition("/")[2]], in_address)
    if bodies:
        content = {media: {"schema": schema} for media, schema in bodies.items()}
        content[JSON]["examples"] = {
            one.name: {"value": dict(one.example)} for one in route.operations
        }
        call["requestBody"] = {"required": True, "content": content}
    return call


def _responses(route: Route, references: dict[Any, Schema]) -> Schema:
    """The call's replies by status. A job's names the types of its `result` in `x-result`."""
    results = {kind for operation in route.operations for kind in _results(operation)}
    schemas = [references[kind] for kind in sorted(results - {Queued}, key=repr)]
    queued = {"description": "A job", "content": {JSON: {"schema": references[Job]}}}
    problem = {MEDIA_TYPE: {"schema": references[ProblemDetails]}}
    responses: Schema = {"default": {"description": "A failure", "content": problem}}
    if any(operation.job for operation in route.operations):
        return {"202": queued | {"x-result": {"anyOf": schemas}}, **responses}
    if Queued in results:
        responses = {"202": queued, **responses}
    if schemas:
        media_types = route.view.sends if route.view else [JSON]
        content = {media: {"schema": schemas[0] if media == JSON else {}} for media in media_types}
        responses = {"200": {"description": "OK", "content": content}, **responses}
    return responses


def _without(schema: Schema, names: Any) -> Schema:
    return schema | {
        "properties": {k: v for k, v in schema["properties"].items() if k not in names},
        "required": [name for name in schema.get("required", ()) if name not in names],
    }
