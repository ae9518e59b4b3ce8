"""One declaration a route: who may call it, what it takes and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from flask import Response, g, request
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import Forbidden, RequestEntityTooLarge, Unauthorized

from app import tokens
from app.tokens import Role
from app.web.auth import sessions
from app.web.auth.admission import admit, admit_stranger
from app.web.state import state
from graph.core.errors import Problem

PREFIX = "/api/v1"
MAX_JSON_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Route:
    """`body` and `query` are validated and passed to the view under those names.

    `replies` gives each status's model, for OpenAPI, and `openapi` anything more for the operation.
    The view returns what is to be sent as JSON, or a response.
    """

    view: Callable[..., Any]
    method: str
    path: str
    role: Role
    replies: dict[int, type[BaseModel]]
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    openapi: dict[str, Any] = field(default_factory=dict)

    def serve(self, **arguments: Any) -> Response:
        authenticate()
        require(self.role)
        if self.body:
            arguments["body"] = json_body(self.body)
        if self.query:
            arguments["query"] = validated(self.query.model_validate, request.args.to_dict())
        result = self.view(**arguments)
        return result if isinstance(result, Response) else reply(result)


ROUTES: list[Route] = []


def route[View: Callable[..., Any]](
    method: str, path: str, role: Role, **details: Any
) -> Callable[[View], View]:
    def register(view: View) -> View:
        ROUTES.append(Route(view, method, path, role, **details))
        return view

    return register


def reply(value: Any, status: int = 200, mimetype: str = "application/json") -> Response:
    return Response(to_json(value), status, mimetype=mimetype)


def require(needed: Role) -> None:
    if not g.role.covers(needed):
        raise Forbidden(
            f"This needs the role {needed} and the token has {g.role}; "
            f"`flockgraph token --role {needed}` makes one."
        )


def json_body(model: type[BaseModel]) -> Any:
    data = request.get_data()
    # A body that did not declare its length is cut at the limit.
    if len(data) == MAX_JSON_BYTES and request.content_length is None:
        raise RequestEntityTooLarge
    return validated(model.model_validate_json, data)


def validated(validate: Callable[[Any], BaseModel], data: Any) -> Any:
    try:
        return validate(data)
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        where = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:60]}" for p in first["loc"])
        message = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise Problem(f"{where.lstrip('.') or 'The request'} is not valid: {message}.") from error


def authenticate() -> None:
    sent = request.authorization
    token = sent.token if sent and sent.type == "bearer" else None
    if token:
        holder = tokens.holder_of(state().store, token)
        g.role = holder and admit(holder)
    else:
        g.role = sessions.role()
    if not g.role:
        admit_stranger()
        cause = (
            "This token is not known, or was revoked"
            if token
            else "Send the header Authorization: Bearer TOKEN"
        )
        raise Unauthorized(f"{cause}; `flockgraph token` makes one.")
