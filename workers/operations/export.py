"""Write a network, a table, a query's result or a subgraph for PyG to a file."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from graph.core.errors import Problem
from graph.snapshot.network_request import Kind, NetworkRequest
from graph.snapshot.slice import Slice
from ml.core.requests import Span
from workers.operations.core import Context, Role, operation
from workers.operations.core.requests import assignments
lazy from graph.query import saved
lazy from graph.query.export.privacy import Privacy
lazy from graph.query.export.query_table import Query
lazy from graph.query.guard import Limits, typed_parameters
lazy from ml.link.task import PairRequest
lazy from workers.export.exports import Export, ExportResult
lazy from workers.export.files import draft_of
lazy from workers.export.pseudonyms import study_key
lazy from workers.operations.saved import bound, typed_values

_DRAWN, _TABULAR = ("gexf", "graphml"), ("csv", "parquet")
FORMATS = (*_DRAWN, *_TABULAR, "zip", "safetensors")
_SLICE, _MEASURING = tuple(Slice.model_fields), ("seed", "resolution")
# Each kind of export: its name in messages, its formats, and the fields that only some take.
_KINDS = {
    "table": ("--table", _TABULAR, ("table", *_SLICE)),
    "query": ("--query", _DRAWN + _TABULAR, ("query", "param", "timeout")),
    "saved": ("--saved", _DRAWN + _TABULAR, ("saved", "param", "timeout")),
    "network": ("a network", _DRAWN + _TABULAR, (*NetworkRequest.model_fields, *_MEASURING)),
    "tables": ("a zip of all five tables", ("zip",), _SLICE),
    "subgraph": (
        "a subgraph for PyG",
        ("safetensors",),
        (*_SLICE, "seed", "live", "outcome_window", "late_profiles"),
    ),
}
_NO_LIMIT = 2_000_000_000
_STILL_IDENTIFIABLE = (
    "This is not anonymous: the shape of a network can still identify an account, and so can the "
    "gaps between its times."
)


class ExportRequest(Slice):
    format: Literal["gexf", "graphml", "csv", "parquet", "zip", "safetensors"] = Field(
        description="A zip holds all five tables, and safetensors a subgraph for PyG."
    )
    table: Literal["users", "tweets", "follows", "engagements", "labels", "ties"] | None = Field(
        None, description="One of the tables that `load` reads."
    )
    query: str | None = Field(None, description="A query's rows or network.")
    saved: str | None = Field(None, description="A saved query's rows or network.")
    param: list[str] = Field([], description="NAME=VALUE for the query's $NAME, or NAME:=JSON.")
    network: Kind | None = Field(None, description="What ties users; retweet by default.")
    min_weight: int = Field(0, ge=0, lt=2**31, description="Leave out lighter edges.")
    run: str | None = Field(None, description="A run of coordination; by default the latest.")
    seed: int = Field(0, ge=0, lt=2**31, description="For communities and negatives.")
    resolution: float | None = Field(None, gt=0, le=1000, description="As for `analyze network`.")
    live: Span | None = Field(None, description="How long a tweet stays live, such as 1d.")
    outcome_window: Span | None = Field(None, description="How long an outcome stays open.")
    late_profiles: bool = Field(False, description="Take profiles observed too late as static.")
    ids_only: bool = Field(False, description="Only ids, what links them, labels and scores.")
    pseudonymize: bool = Field(False, description="Hash ids, shift times, coarsen profiles.")
    spreadsheet: bool = Field(False, description="Guard a CSV's long ids and its UTF-8 for Excel.")


@operation(
    "POST /export",
    Role.admin,
    options={"format": None, "param": "--param NAME=VALUE"},
    example={"format": "gexf", "network": "retweet"},
)
def export(
    context: Context,
    request: ExportRequest,
    *,
    out: Path,
    timeout: float | None = None,
    default_limits: dict[str, float] | None = None,
) -> ExportResult:
    kind, options = _chosen(request, timeout)
    db, ids_only, pseudonymize = context.db, request.ids_only, request.pseudonymize
    privacy = Privacy(ids_only, pseudonymize, study_key() if ids_only or pseudonymize else b"")
    about = {"kind": kind} | request.model_dump(include={"format", "ids_only", "pseudonymize"})
    with context.recorded("export", about | options) as job, draft_of(out) as draft:
        context.report("Exporting")
        writer = Export(db, draft, request.format, privacy, request.spreadsheet, context.report)
        if kind == "table":
            result = writer.table(options["table"], request)
        elif kind == "tables":
            result = writer.all_tables(request)
        elif kind == "network":
            result = writer.network(
                NetworkRequest(**{k: v for k, v in options.items() if k not in _MEASURING}),
                request.seed,
                request.resolution or 1,
            )
        elif kind == "subgraph":
            result = writer.subgraph(PairRequest(**options))
        else:
            limits = Limits.with_defaults(**default_limits or {})
            limits.timeout = timeout or limits.timeout
            result = writer.query(Query(db, *_statement(context, request), limits, privacy))
        if filters := request.filters():
            result["slice"] = filters
        if pseudonymize:
            result["notes"] = [*result.get("notes", ()), _STILL_IDENTIFIABLE]
        job.result = result
    return result


def _chosen(request: ExportRequest, timeout: float | None) -> tuple[str, dict[str, Any]]:
    """The kind of export and the options given for it. One that it would ignore is refused."""
    values, format = request.model_dump() | {"timeout": timeout}, request.format
    given = {
        name: values[name]
        for _, _, fields in _KINDS.values()
        for name in fields
        if values[name] or values[name] == ""
    }
    named = [kind for kind in ("table", "query", "saved", "network") if kind in given]
    if not named and format in _TABULAR:
        raise Problem("Say what to export with --table, --query, --saved or --network.")
    kind = named[0] if named else [kind for kind in _KINDS if format in _KINDS[kind][1]][-1]
    name, formats, fields = _KINDS[kind]
    if format not in formats:
        raise Problem(f"A .{format} cannot hold {name}; use .{' or .'.join(formats)}.")
    if stray := [field.replace("_", "-") for field in given if field not in fields]:
        option = stray[0].removesuffix("s") if stray[0] in _SLICE else stray[0]
        cure = "put that into the query" if stray[0] in _SLICE else "leave it out"
        raise Problem(f"--{option} does not apply to {name}; {cure}.")
    if request.spreadsheet and format not in ("csv", "zip"):
        raise Problem("--spreadsheet is for .csv and .zip files; leave it out.")
    return kind, given


def _statement(context: Context, request: ExportRequest) -> tuple[str, dict[str, Any]]:
    """The Cypher of the request's query or saved query, and its parameters."""
    texts = assignments(request.param, "--param")
    if request.query is not None:
        return request.query, typed_parameters(request.query, texts)
    query = saved.find(context.db, request.saved or "")
    values = bound(context, query, typed_values(query, texts))
    # An export is whole, but for a limit that was asked for.
    defaulted = set(saved.default_limits(query, values)) - texts.keys()
    return query.cypher, values | dict.fromkeys(defaulted, _NO_LIMIT)
