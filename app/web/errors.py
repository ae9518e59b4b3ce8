"""Every failure as `application/problem+json`, or as a page where a browser asked for one."""

from collections.abc import Callable
from http import HTTPStatus

from flask import Flask, Response, current_app, request
from pydantic import BaseModel, Field
from werkzeug.exceptions import ClientDisconnected, HTTPException

from app.web.calls import PREFIX, reply
from graph.core.errors import Problem, from_disk

MEDIA_TYPE = "application/problem+json"
_FORWARDED_HEADERS = ("Allow", "Retry-After")


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    line: int | None = Field(None, description="Where a query went wrong, from 1.")
    column: int | None = None


def register(
    app: Flask, as_page: Callable[[ProblemDetails], str], as_html: Callable[[str], str]
) -> None:
    """`as_html` gives the detail as the workbench shows it, when one of its scripts calls."""

    def answer(error: Exception) -> Response:
        status, detail = _explained(error)
        place = {name: getattr(error, name, None) for name in ("line", "column")}
        details = ProblemDetails(
            title=HTTPStatus(status).phrase,
            status=status,
            detail=detail,
            **(place if isinstance(error, Problem) else {}),
        )
        if "text/html" in request.accept_mimetypes.values() and not request.path.startswith(PREFIX):
            response = Response(as_page(details), status)
        else:
            html = {"html": as_html(detail)} if "X-Workbench" in request.headers else {}
            response = reply(details.model_dump(exclude_none=True) | html, status, MEDIA_TYPE)
        if status == HTTPStatus.UNAUTHORIZED:
            response.headers["WWW-Authenticate"] = "Bearer"
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            response.headers["Retry-After"] = "5"
        if isinstance(error, HTTPException):
            response.headers.extend(
                item for item in error.get_headers() if item[0] in _FORWARDED_HEADERS
            )
        return response

    app.register_error_handler(Exception, answer)


def _explained(error: Exception) -> tuple[int, str]:
    if isinstance(error, Problem):
        return error.status, str(error)
    if not isinstance(error, HTTPException):
        if full := from_disk(error):
            return full.status, str(full)
        current_app.logger.exception("Unhandled error", exc_info=error)
        return 500, "The server failed unexpectedly; its log has the details."
    limit = (request.max_content_length or 0) // 2**20
    if isinstance(error, ClientDisconnected):
        return 400, "The request's body broke off, so nothing was done; send it again."
    ours = {
        404: f"There is no such route; {PREFIX}/openapi.json lists them.",
        405: f"This route does not take {request.method}; {PREFIX}/openapi.json says what it does.",
        413: f"The request is over the limit of {limit:,} MiB; send it in parts.",
    }
    status = error.code or 500
    return status, ours.get(status, error.description or error.name)
