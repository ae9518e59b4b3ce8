"""Run an operation for a web request's caller, and make its reply, for REST and pages alike."""

from typing import Any

from flask import Response, g, request
from pydantic import BaseModel
from pydantic_core import to_json
from werkzeug.exceptions import RequestEntityTooLarge

from app.web.state import state
from workers.export.csv_file import rows_as_csv
from workers.operations.core import Context, Operation, Queued
from workers.operations.core.requests import explained, inputs
from workers.operations.jobs import get_job
lazy from graph.snapshot.files import Snapshot

PREFIX = "/api/v1"
MAX_JSON_BYTES = 64 * 2**20


class WebContext(Context):
    def __init__(self) -> None:
        self._state = state()
        super().__init__(role=g.role, db=self._state.db, store=self._state.store)
        if "holder" in g:
            self.caller, self.coder = g.holder.id, g.holder.name or self.coder

    def snapshot(self, *, latest: bool = False) -> Snapshot:
        return self._state.snapshot.caught_up() if latest else self._state.snapshot.get()

    def segmented(self) -> Snapshot:
        return self._state.snapshot.segmented()


def call[Result](operation: Operation[Result], /, **values: Any) -> Result:
    """The result of an operation that is no job, for these values of its request's fields."""
    return run(operation, validated(operation.request, values))


def run[Result](operation: Operation[Result], validated: BaseModel, /, **local: Any) -> Result:
    result = operation.start(WebContext(), validated, **local)
    assert not isinstance(result, Queued)
    return result


def validated[Model: BaseModel](model: type[Model], values: dict[str, Any] | bytes) -> Model:
    """The request made of `values`, a dict or JSON. A fault in them raises a `Problem`."""
    with explained():
        if isinstance(values, bytes):
            return model.model_validate_json(values)
        return model.model_validate(values)


def in_query(model: type[BaseModel]) -> dict[str, Any]:
    """The query string's values. A list among the model's fields takes each repeat of its name."""
    lists = {one.name for one in inputs(model) if one.kind == "array"}
    return {name: values if name in lists else values[0] for name, values in request.args.lists()}


def body() -> bytes:
    data = request.get_data()
    # A body that did not declare its length is cut at the limit.
    if len(data) == MAX_JSON_BYTES and request.content_length is None:
        raise RequestEntityTooLarge
    return data or b"{}"


def reply(value: Any, status: int = 200, mimetype: str = "application/json") -> Response:
    return Response(to_json(value), status, mimetype=mimetype)


def accepted(queued: Queued) -> Response:
    response = reply(call(get_job, id=queued.job_id), 202)
    response.location = f"{PREFIX}/jobs/{queued.job_id}"
    return response


def query_file(result: Any, name: str, format: str) -> Response:
    """The rows as `name`.csv, or as a JSON list of objects. `X-Truncated` says if they were cut."""
    columns, rows = result["columns"], result["rows"]
    if format == "csv":
        response = Response(rows_as_csv(columns, rows), mimetype="text/csv")
        response.headers["Content-Disposition"] = f'attachment; filename="{name}.csv"'
    else:
        response = reply([dict(zip(columns, row, strict=True)) for row in rows])
    response.headers["X-Truncated"] = str(result["truncated"] or "cut_by" in result).lower()
    return response
