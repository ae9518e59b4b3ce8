"""The files of a request as inputs for a load, over REST and from the Upload page."""

import json
from contextlib import ExitStack, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Literal

from flask import g, request
from pydantic import Field

from app.web.calls import MAX_JSON_BYTES, run, validated
from graph.core.errors import Problem
from graph.ingest.formats import inputs
from graph.ingest.formats.readers import own_tables
from graph.ingest.load.summary import LoadResult
from workers.operations.core import Request
from workers.operations.load import LoadOptions, ingest
lazy from app.stack import servers

MAX_UPLOAD_BYTES = 256 * 2**20


class TableRows(Request):
    table: Literal["users", "tweets", "follows", "engagements", "labels"]
    rows: list[dict[str, str | bool | int | float | None]] = Field(min_length=1)


def load_uploads(options: LoadOptions, body_name: str = "upload") -> LoadResult:
    """Load the files of a form, or the body: a file called `body_name`, or `TableRows`."""
    g.role.require(ingest.role)  # Before the body is read.
    request.max_content_length = MAX_UPLOAD_BYTES
    with ExitStack() as stack:
        uploads = []
        by_name: dict[str, inputs.Input] = {}
        for name, stream in _sent(body_name):
            path = stack.enter_context(inputs.spooled(stream))
            if request.is_json and (rows := _table_rows(path)):
                name = rows.table
                path = stack.enter_context(inputs.spooled(_as_parquet(rows)))
            upload = inputs.upload(path, PureWindowsPath(name).name[:255] or "upload")
            # The parts of an X archive need each other.
            uploads.append(replace(upload, beside=by_name.get))
            by_name[upload.name] = upload
        result: Any = run(ingest, options, files=uploads, server=servers.importer())
    del result["rejects_file"]  # Only the command line writes one.
    return result


def _sent(name: str) -> list[tuple[str, IO[bytes]]]:
    if request.mimetype != "multipart/form-data":
        return [(name, request.stream)]
    if not request.files:
        raise Problem("The form holds no file; send one, as in curl -F file=@tweets.jsonl.")
    if misplaced := [key for key in request.form if key in (*LoadOptions.model_fields, "name")]:
        raise Problem(f"Options go in the address, as in ?{misplaced[0]}=..., not in the form.")
    return [(file.filename or name, file.stream) for _, file in request.files.items(multi=True)]


def _table_rows(path: Path) -> TableRows | None:
    """Any other JSON body is a file like the rest."""
    with suppress(ValueError, RecursionError):
        body = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_JSON_BYTES else None
        if isinstance(body, dict) and ("table" in body or "rows" in body):
            return validated(TableRows, body)
    return None


def _as_parquet(body: TableRows) -> BytesIO:
    """As a file, the rows get the checks of a table, and each one's number as its line."""
    stream = BytesIO()
    own_tables.LAYOUTS[body.table].frame(body.rows).write_parquet(stream)
    stream.seek(0)
    return stream
