"""A form for every operation that REST offers, so that a new one needs no page of its own."""

from typing import Any

from flask import abort
from pydantic_core import to_json
from werkzeug import Response

from app.web.calls import WebContext, accepted, body, validated
from app.web.pages.site import Values, page
from workers.operations.core import Operation, Queued
from workers.operations.core.declaration import operations

MAX_SHOWN_LETTERS = 100_000


@page("/operations", "operations.html")
def forms() -> Values:
    return {"operations": _offered().values()}


@page("/parts/operations/<name>", "parts/operation_result.html", "POST")
def submitted(name: str) -> Values | Response:
    operation = _offered().get(name) or abort(404)
    context = WebContext()
    context.role.require(operation.role)  # Before the body is read.
    result = operation.start(context, validated(operation.request, body()))
    if isinstance(result, Queued):
        return accepted(result)
    return {"result": to_json(result, indent=2).decode(), "most": MAX_SHOWN_LETTERS}


def _offered() -> dict[str, Operation[Any]]:
    return {name: one for name, one in operations().items() if one.route and not one.needs_file}
