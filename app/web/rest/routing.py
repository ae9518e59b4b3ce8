"""Serve operations: check the caller, read the request, and send the result as JSON."""

import re
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import or_
from typing import Any

from flask import Response, g
from pydantic import BaseModel, Field, RootModel, create_model

from app.web.auth.bearer import authenticate
from app.web.calls import WebContext, accepted, body, in_query, reply, validated
from app.web.rest.views import VIEWS, View
from workers.operations.core import Operation, Queued
from workers.operations.core.declaration import operations


@dataclass(frozen=True)
class Route:
    """The call of one operation, or of several that the body's `task` chooses among."""

    method: str
    path: str
    operations: list[Operation[Any]]

    @property
    def name(self) -> str:
        return "start_job" if self.is_shared else self.operations[0].name

    @cached_property
    def is_shared(self) -> bool:
        return len(self.operations) > 1

    @cached_property
    def view(self) -> View | None:
        return VIEWS.get(self.operations[0])

    @cached_property
    def request(self) -> type[BaseModel]:
        if self.is_shared:
            choice = reduce(or_, (operation.request for operation in self.operations))
            root = (choice, Field(discriminator="task"))
            return create_model("JobRequest", __base__=RootModel, root=root)
        model = self.operations[0].request
        more = self.view.fields if self.view else {}
        return create_model(model.__name__, __base__=model, **more) if more else model

    @cached_property
    def places(self) -> dict[str, str]:
        """Where each field comes from: "path", "query" or "body"."""
        path, _, query = (self.operations[0].route or "").partition("?")
        rest = "query" if self.method == "GET" or (self.view and self.view.body) else "body"
        in_address = {
            name: place
            for place, part in (("path", path), ("query", query))
            for name in re.findall(r"(\w+)>", part)
        }
        return dict.fromkeys(self.request.model_fields, rest) | in_address

    def serve(self, **in_path: Any) -> Response:
        authenticate()
        operation = self.operations[0]
        g.role.require(operation.role)
        given = self._read(in_path)
        if isinstance(given, RootModel):
            given = given.root
            operation = next(one for one in self.operations if one.request is type(given))
        result = self.view.serve(given) if self.view else operation.start(WebContext(), given)
        if isinstance(result, Queued):
            return accepted(result)
        return result if isinstance(result, Response) else reply(result)

    def _read(self, in_path: dict[str, Any]) -> BaseModel:
        places = set(self.places.values())
        if places == {"body"}:
            return validated(self.request, body())
        in_body = validated(_Object, body()).root if "body" in places else {}
        in_address = in_query(self.request) if "query" in places else {}
        return validated(self.request, in_address | in_body | in_path)


class _Object(RootModel[dict[str, Any]]):
    pass


@cache
def routes() -> list[Route]:
    by_route: dict[tuple[str, str], list[Operation[Any]]] = {}
    for operation in operations().values():
        if operation.route:
            method, path = operation.route.partition("?")[0].split()
            by_route.setdefault((method, path), []).append(operation)
    return [Route(*route, shared) for route, shared in by_route.items()]
