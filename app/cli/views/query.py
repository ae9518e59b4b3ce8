"""Typed parameters, the terminal's limits and the printing of rows, also for `saved run`."""

import csv
import sys
from typing import Annotated, Any, Literal

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, print_json, print_table, text_or_stdin
from graph.query.guard import Limits, typed_parameters
from graph.query.guard.json_values import JsonNode, as_text
from graph.query.guard.result_graph import caption
from graph.query.saved import is_name
from workers.operations.core.requests import assignments
from workers.operations.query import query
from workers.operations.saved import get_saved, run_saved, typed_values
lazy from workers.export.csv_file import inert

Params = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="A value for $NAME. Ids stay text; NAME:=JSON sets the type yourself.",
    ),
]
Format = Annotated[Literal["table", "csv", "json"], typer.Option(help="How to print the rows.")]
MostRows = Annotated[
    int | None,
    typer.Option(min=1, metavar="ROWS", help="The most rows: 1,000,000, or 10,000 in a table."),
]
Timeout = Annotated[
    float | None, typer.Option(min=0.001, max=86_400, metavar="SECONDS", help="The most time: 30.")
]


@view(query, run_saved)
def _run(
    call: Call,
    param: Params = None,
    format: Format = "table",
    limit: MostRows = None,
    timeout: Timeout = None,
) -> None:
    texts, format = assignments(param, "--param"), "json" if call.as_json else format
    cypher = call.values.get("cypher", "")
    name = cypher if is_name(cypher) else call.values.get("name")
    if name is None:
        cypher = text_or_stdin(cypher)
        call.values = {"cypher": cypher, "parameters": typed_parameters(cypher, texts)}
    else:
        parameters = typed_values(call.also(get_saved, name=name), texts)
        call = Call(run_saved, {"name": name, "parameters": parameters}, call.context)
    limits = Limits.with_defaults(rows=10_000 if format == "table" else 10**6, bytes=10**9)
    limits.rows, limits.timeout = limit or limits.rows, timeout or limits.timeout
    result = call.run(limits=limits)
    columns, rows = result["columns"], result["rows"]

    def shown(value: Any) -> str:
        """A saved query's table shows a node by its name, not in full."""
        return caption(value) if name and isinstance(value, JsonNode) else as_text(value)

    if format == "json":
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
    elif format == "csv":
        lines = ([inert(as_text(value)) for value in row] for row in (columns, *rows))
        csv.writer(sys.stdout).writerows(lines)
    else:
        print_table(columns, ([*map(shown, row)] for row in rows))
    for warning in result.get("warnings", ()):
        note(warning)
    if result["truncated"]:
        cure = "--limit" if len(rows) == limits.rows else "FLOCKGRAPH_QUERY_BYTES"
        note(f"The result is truncated after {len(rows):,} rows; raise {cure} for more.")
    elif "cut_by" in result:
        note(f"The query stops at {len(rows):,} rows; --param {result['cut_by']}=… allows more.")
