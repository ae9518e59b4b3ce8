"""Every failure as `application/problem+json`."""

from http import HTTPStatus

from flask import Flask, Response, current_app, request
from pydantic import BaseModel
from werkzeug.exceptions import HTTPException

from app.api.routing import PREFIX, reply
from graph.errors import Problem

MEDIA_TYPE = "application/problem+json"


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def register(app: Flask) -> None:
    app.register_error_handler(Problem, lambda error: _problem(error.status, str(error)))
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(Exception, _fault)


def _problem(status: int, detail: str) -> Response:
    details = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail)
    response = reply(details, status, mimetype=MEDIA_TYPE)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _http_error(error: HTTPException) -> Response:
    limit = (request.max_content_length or 0) // 2**20
    ours = {
        404: f"There is no such route; {PREFIX}/openapi.json lists them.",
        405: f"This route does not take {request.method}; {PREFIX}/openapi.json says what it does.",
        413: f"The request is over the limit of {limit:,} MiB; send it in parts.",
    }
    status = error.code or 500
    response = _problem(status, ours.get(status, error.description or error.name))
    response.headers.extend((name, value) for name, value in error.get_headers() if name == "Allow")
    return response


def _fault(error: Exception) -> Response:
    current_app.logger.exception("Unhandled error", exc_info=error)
    return _problem(500, "The server failed unexpectedly; its log has the details.")
