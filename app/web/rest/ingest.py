import json
from contextlib import ExitStack, suppress
from dataclasses import fields, replace
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import IO, Any, Literal

from flask import g, request
from pydantic import BaseModel, ConfigDict, Field, create_model

from app.tokens import Role
from app.web.rest.routing import MAX_JSON_BYTES, require, route, validated
from app.web.state import state
from graph.core.errors import Problem
from graph.ingest.formats import inputs
from graph.ingest.formats.readers import own_tables
from graph.ingest.load import LoadFailed, Options, load
from graph.ingest.load.summary import NEEDS_ADMIN

MAX_UPLOAD_BYTES = 256 * 2**20

_HELP = {
    "followers_of": "For a list of users: the id of the user whom they follow.",
    "following_of": "For a list of users: the id of the user who follows them.",
    "retweeters_of": "For a list of users: the id of the post that they retweeted.",
    "likers_of": "For a list of users: the id of the post that they liked.",
    "owner": "For an X archive without account.js: its owner's id.",
    "label": "For a Cresci users.csv: the label of all its users.",
    "edges": "For an edge list: what a source is to its target.",
    "compliance": "For an X compliance file: what it lists, for an admin to remove them.",
    "dates": "Which way round 01/02/2024 is.",
    "encoding": "For files without a byte-order mark.",
    "trust_ids": "Take long ids that end in zeros as exact.",
}
IngestOptions = create_model(  # type: ignore[call-overload]
    "IngestOptions",
    __config__=ConfigDict(extra="forbid"),
    name=(str, Field("upload", description="The file's name, for a raw body.")),
    dry_run=(bool, Field(False, description="Say what the files hold, and write nothing.")),
    **{
        option.name: (option.type, Field(option.default, description=_HELP.get(option.name)))
        for option in fields(Options)
    },
)


class TableRows(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: Literal["users", "tweets", "follows", "engagements", "labels"]
    rows: list[dict[str, str | bool | int | float | None]] = Field(min_length=1)


class IngestReject(BaseModel):
    file: str
    line: int
    record: int
    reason: str


class IngestResult(BaseModel):
    job: str | None
    dry_run: bool
    records: int
    new: int | None = Field(description="Records that the graph lacked. Null in a dry run.")
    known: int | None = Field(description="Records that the graph had already.")
    barred: int | None = Field(description="Records that were deleted or forgotten for good.")
    rejected: int
    strays: int = Field(description="Events dated in the future, or long after all others.")
    removed: dict[str, int] = Field(description="The `users` and `tweets` that deletes took.")
    counts: dict[str, int]
    files: list[dict[str, Any]]
    skipped: list[str]
    rejects: list[IngestReject] = Field(description="The first 100.")


_FILE = {"type": "string", "contentMediaType": "application/octet-stream"}
_BODIES = {
    "application/json": {"schema": TableRows.model_json_schema()},
    "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
    "application/octet-stream": {"schema": _FILE},
}


@route(
    "POST",
    "/ingest",
    Role.writer,
    query=IngestOptions,
    replies={200: IngestResult},
    openapi={"requestBody": {"required": True, "content": _BODIES}},
)
def ingest(query: Any) -> IngestResult:
    """Load files of any known format, sent as a form or as the body, or JSON rows of a table.

    Only an admin's delete notices are applied. A writer's are rejected.
    """
    request.max_content_length = MAX_UPLOAD_BYTES
    options = Options(**query.model_dump(exclude={"name", "dry_run"}))
    with ExitStack() as stack:
        uploads = []
        by_name: dict[str, inputs.Input] = {}
        for name, stream in _sent(query.name):
            path = stack.enter_context(inputs.spooled(stream))
            if request.is_json and (rows := _table_rows(path)):
                name = rows.table
                path = stack.enter_context(inputs.spooled(_as_parquet(rows)))
            upload = inputs.upload(path, PureWindowsPath(name).name[:255] or "upload")
            # The parts of an X archive need each other.
            uploads.append(replace(upload, beside=by_name.get))
            by_name[upload.name] = upload
        db = None if query.dry_run else state().db
        try:
            summary = load(db, uploads, options=options, may_delete=g.role.covers(Role.admin))
        except LoadFailed as failure:
            if NEEDS_ADMIN in str(failure):
                require(Role.admin)
            raise
    return IngestResult(**summary.as_dict())


def _sent(name: str) -> list[tuple[str, IO[bytes]]]:
    if request.mimetype != "multipart/form-data":
        return [(name, request.stream)]
    if not request.files:
        raise Problem("The form holds no file; send one, as in curl -F file=@tweets.jsonl.")
    if misplaced := [key for key in request.form if key in IngestOptions.model_fields]:
        raise Problem(f"Options go in the address, as in ?{misplaced[0]}=..., not in the form.")
    return [(file.filename or name, file.stream) for _, file in request.files.items(multi=True)]


def _table_rows(path: Path) -> TableRows | None:
    """Any other JSON body is a file like the rest."""
    with suppress(ValueError, RecursionError):
        body = json.loads(path.read_bytes()) if path.stat().st_size <= MAX_JSON_BYTES else None
        if isinstance(body, dict) and ("table" in body or "rows" in body):
            return validated(TableRows.model_validate, body)
    return None


def _as_parquet(body: TableRows) -> BytesIO:
    """As a file, the rows get the checks of a table, and each one's number as its line."""
    stream = BytesIO()
    own_tables.LAYOUTS[body.table].frame(body.rows).write_parquet(stream)
    stream.seek(0)
    return stream
