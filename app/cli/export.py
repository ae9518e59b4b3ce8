import signal
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli import fitting, networks, results
from app.cli.common import AsJson, Study, assignments, note, print_json, progress, require_folder
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.query.export.privacy import Privacy
lazy from graph.query.export.query_table import Query
lazy from graph.query.guard import Limits, typed_parameters
lazy from graph.query.saved import default_limits
lazy from graph.state import jobs
lazy from workers.export.exports import Export
lazy from workers.export.files import draft_of
lazy from workers.export.pseudonyms import study_key
lazy from workers.learning.requests import EngagementRequest
lazy from workers.operations.network_requests import NetworkRequest

_DRAWN, _TABULAR = ("gexf", "graphml"), ("csv", "parquet")
# Each kind of export: its name in messages, its extensions, and the options that only some take.
_KINDS = {
    "table": ("--table", _TABULAR, ("table",)),
    "query": ("--query", _DRAWN + _TABULAR, ("query", "param", "timeout")),
    "saved": ("--saved", _DRAWN + _TABULAR, ("saved", "param", "timeout")),
    "network": ("a network", _DRAWN + _TABULAR, networks.OPTIONS),
    "tables": ("a zip of all five tables", ("zip",), ()),
    "subgraph": (
        "a subgraph for PyG",
        ("safetensors",),
        ("since", "until", "scope", "seed", "live", "outcome_window", "late_profiles"),
    ),
}
_NO_LIMIT = 2_000_000_000
_STILL_IDENTIFIABLE = (
    "This is not anonymous: the shape of a network can still identify an account, and so can the "
    "gaps between its times."
)


def command(
    context: typer.Context,
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="A .gexf, .graphml, .csv or .parquet; .zip for all tables; .safetensors for PyG.",
        ),
    ],
    table: Annotated[
        Literal["users", "tweets", "follows", "engagements", "labels"] | None,
        typer.Option(help="One of the tables that `load` reads."),
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="CYPHER", help="A query's rows or network; - is stdin.")
    ] = None,
    saved: Annotated[
        str | None, typer.Option(metavar="NAME", help="A saved query's rows or network.")
    ] = None,
    param: results.Params = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=0.001, max=86_400, metavar="SECONDS", help="The query's most time: 3600."),
    ] = None,
    network: networks.Kind = None,
    hashtags: networks.Hashtags = None,
    since: networks.Since = None,
    until: networks.Until = None,
    scope: networks.Scope = None,
    min_weight: networks.MinWeight = None,
    run: networks.Run = None,
    seed: fitting.Seed = 0,
    live: fitting.Live = None,
    outcome_window: fitting.OutcomeWindow = None,
    late_profiles: fitting.LateProfiles = False,
    ids_only: Annotated[
        bool, typer.Option("--ids-only", help="Only ids, what links them, labels and scores.")
    ] = False,
    pseudonymize: Annotated[
        bool, typer.Option("--pseudonymize", help="Hash ids, shift times, coarsen profiles.")
    ] = False,
    spreadsheet: Annotated[
        bool, typer.Option("--spreadsheet", help="Guard a CSV's long ids and its UTF-8 for Excel.")
    ] = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Write a network, a table, a query's result or a subgraph for PyG to a file."""
    format = out.suffix.lower().removeprefix(".")
    kind, asked = _chosen(context, format)
    require_folder(out, "--out")

    db = servers.connect()
    privacy = Privacy(ids_only, pseudonymize, study_key() if ids_only or pseudonymize else b"")
    recorded = {"kind": kind, "format": format, "ids_only": ids_only, "pseudonymize": pseudonymize}
    # As on Ctrl-C, the draft is removed and the job is told.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        jobs.here(db, "export", recorded | asked) as job,
        progress("Exporting") as show,
        draft_of(out) as draft,
    ):

        def report(step: str) -> None:
            job.report(step)
            show(step)

        export = Export(db, draft, format, privacy, spreadsheet, report)
        job.result = found = _run(export, kind, asked, context)
        if pseudonymize:
            found["notes"] = [*found.get("notes", ()), _STILL_IDENTIFIABLE]

    networks.note_left_out(found)
    for remark in found.get("notes", ()):
        note(remark)
    if as_json:
        print_json({"out": str(out), **found})
    else:
        names = ("rows",) if "rows" in found else ("nodes", "edges")
        print(f"Wrote {' and '.join(f'{found[name]:,} {name}' for name in names)} to {out}")


def _chosen(context: typer.Context, format: str) -> tuple[str, dict[str, Any]]:
    """The kind of export and the options given for it. One that it would ignore is refused."""
    flags = {option.name: option.opts[0] for option in context.command.params}
    given = {
        name: value
        for _, _, options in _KINDS.values()
        for name in options
        if (value := context.params[name]) or value == ""
    }
    fitting_kinds = [kind for kind, (_, formats, _) in _KINDS.items() if format in formats]
    if not fitting_kinds:
        raise Problem(
            "The extension of --out sets the format; use .gexf, .graphml, .csv or .parquet, "
            ".zip for all five tables, or .safetensors for PyG."
        )
    named = [kind for kind in ("table", "query", "saved", "network") if kind in given]
    if not named and format in _TABULAR:
        raise Problem("Say what to export with --table, --query, --saved or --network.")
    kind = named[0] if named else fitting_kinds[-1]
    name, formats, options = _KINDS[kind]
    if format not in formats:
        raise Problem(f"A .{format} cannot hold {name}; use .{' or .'.join(formats)}.")
    if stray := [flags[option] for option in given if option not in options]:
        raise Problem(f"{stray[0]} does not apply to {name}; leave it out.")
    if context.params["spreadsheet"] and format not in ("csv", "zip"):
        raise Problem("--spreadsheet is for .csv and .zip files; leave it out.")
    return kind, given


def _run(export: Export, kind: str, asked: dict[str, Any], context: typer.Context) -> Any:
    if kind == "table":
        return export.table(asked["table"])
    if kind == "tables":
        return export.all_tables()
    if kind == "network":
        return export.network(NetworkRequest(**networks.request_fields(context)))
    if kind == "subgraph":
        return export.subgraph(EngagementRequest(task="export", **asked))
    limits = Limits.with_defaults(timeout=3600)
    limits.timeout = asked.get("timeout", limits.timeout)
    typed = assignments(asked.get("param"), "--param")
    if kind == "saved":
        query, parameters = results.saved_statement(export.db, asked["saved"], typed)
        # An export is whole, but for a limit that was asked for.
        unasked = set(default_limits(query, parameters)) - typed.keys()
        cypher, parameters = query.cypher, parameters | dict.fromkeys(unasked, _NO_LIMIT)
    else:
        cypher = results.cypher_from(asked["query"])
        parameters = typed_parameters(cypher, typed)
    return export.query(Query(export.db, cypher, parameters, limits, export.privacy))
