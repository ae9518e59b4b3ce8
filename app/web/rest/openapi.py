"""The OpenAPI document, made from the routes' own models."""

import re
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from inspect import getdoc
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from app.web.errors import MEDIA_TYPE, ProblemDetails
from app.web.rest.routing import PREFIX, ROUTES, Route

_PLACEHOLDER = re.compile(r"<(?:\w+:)?(\w+)>")


@cache
def document() -> dict[str, Any]:
    models: set[type[BaseModel]] = {ProblemDetails}
    for route in ROUTES:
        models.update(filter(None, [route.body, *route.replies.values()]))
    _, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )
    paths: dict[str, Any] = {}
    for route in ROUTES:
        path = PREFIX + _PLACEHOLDER.sub(r"{\1}", route.path)
        paths.setdefault(path, {})[route.method.lower()] = _operation(route)
    return {
        "openapi": "3.1.0",
        "info": {"title": "flockgraph", "version": version("flockgraph")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route) -> dict[str, Any]:
    query = route.query.model_json_schema() if route.query else {}
    required = query.get("required", ())
    operation = {
        "operationId": route.view.__name__,
        "description": f"{getdoc(route.view)}\n\nNeeds the role `{route.role}`.",
        "parameters": [
            *(
                {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
                for name in _PLACEHOLDER.findall(route.path)
            ),
            *(
                {"name": name, "in": "query", "required": name in required, "schema": schema}
                for name, schema in query.get("properties", {}).items()
            ),
        ],
        "responses": {
            **{
                str(status): {"description": HTTPStatus(status).phrase, **_content(model)}
                for status, model in route.replies.items()
            },
            "default": {"description": "A failure", **_content(ProblemDetails, MEDIA_TYPE)},
        },
    }
    if route.body:
        operation["requestBody"] = {"required": True, **_content(route.body)}
    return operation | route.openapi


def _content(model: type[BaseModel], media_type: str = "application/json") -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}}
