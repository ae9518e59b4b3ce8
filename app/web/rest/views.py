"""The calls whose request or reply is not plain JSON."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from flask import Response, send_file
from pydantic import Field

from app.web.calls import WebContext, query_file, run
from app.web.state import state
from app.web.uploads import TableRows, load_uploads
from workers.operations.analyze.findings import findings
from workers.operations.analyze.methods import methods
from workers.operations.analyze.summary import summary
from workers.operations.core import Operation
from workers.operations.export import export
from workers.operations.load import ingest
from workers.operations.query import query
from workers.operations.saved import run_saved
lazy from app.output.methods import markdown
lazy from app.output.report import render_findings

_FILE = {"type": "string", "contentMediaType": "application/octet-stream"}


class View(NamedTuple):
    """`serve` takes the request, extended by `fields`, and returns a result or a response.

    For OpenAPI, `body` has the schema of each media type that it reads itself, and `sends` the
    media types of its reply.
    """

    serve: Callable[[Any], Any]
    fields: dict[str, Any] = {}  # noqa: RUF012
    body: dict[str, Any] | None = None
    sends: tuple[str, ...] = ("application/json",)


def _rows(operation: Operation[Any]) -> View:
    def serve(request: Any) -> Any:
        if request.format == "json":
            return run(operation, request)
        request.network = False
        return query_file(run(operation, request), getattr(request, "name", "query"), "csv")

    format = (Literal["json", "csv"], "json")
    return View(serve, {"format": format}, sends=("application/json", "text/csv"))


def _methods(request: Any) -> Any:
    facts = run(methods, request)
    if request.format == "json":
        return facts
    return Response(markdown(facts), mimetype="text/markdown")


def _findings(request: Any) -> Any:
    gathered = run(findings, request)
    if request.format == "json":
        return gathered
    as_file = {"Content-Disposition": 'attachment; filename="findings.html"'}
    return Response(render_findings(gathered), mimetype="text/html", headers=as_file)


def _export(request: Any) -> Response:
    """Send the export as a download. The server keeps no copy: the file is unlinked meanwhile."""
    context = WebContext()
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"export.{request.format}")
        export.start(context, request, out=out)
        response = send_file(out, "application/octet-stream", as_attachment=True, etag=False)
    response.headers["X-Job"] = context.job.id
    del response.headers["Cache-Control"]  # In favour of our stricter one.
    return response


VIEWS: dict[Operation[Any], View] = {
    query: _rows(query),
    run_saved: _rows(run_saved),
    summary: View(lambda request: state().summary.of(request, WebContext())),
    methods: View(
        _methods,
        {"format": (Literal["json", "markdown"], "json")},
        sends=("application/json", "text/markdown"),
    ),
    findings: View(
        _findings,
        {"format": (Literal["json", "html"], "json")},
        sends=("application/json", "text/html"),
    ),
    export: View(_export, sends=("application/octet-stream",)),
    ingest: View(
        lambda request: load_uploads(request, request.name),
        {"name": (Annotated[str, Field(description="The file's name, for a raw body.")], "upload")},
        body={
            "application/json": TableRows.model_json_schema(),
            "multipart/form-data": {"type": "object", "properties": {"file": _FILE}},
            "application/octet-stream": _FILE,
        },
    ),
}
