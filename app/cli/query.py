import csv
import json
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from app.cli.common import AsJson, Study, assignments, note, print_json, print_table
from app.cli.spreadsheet import inert
from app.startup_time import skip_array_libraries
from graph.errors import Problem


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def command(
    cypher: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    param: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A value for $NAME. Ids stay text; NAME:=JSON sets the type yourself.",
        ),
    ] = None,
    format: Annotated[Format, typer.Option(help="How to print the rows.")] = Format.table,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="ROWS", help="The most rows: 1,000,000, or 10,000 in a table."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(min=0.001, max=86_400, metavar="SECONDS", help="The most time: 30."),
    ] = None,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Run a read-only Cypher query."""
    skip_array_libraries()
    from app.stack import servers
    from graph.guard import Limits, run_query, typed_parameters

    if as_json:
        format = Format.json
    if cypher == "-":
        cypher = _read_stdin()
    parameters = typed_parameters(cypher, assignments(param, "--param"))
    db = servers.connect()
    limits = Limits.with_defaults(
        rows=10_000 if format is Format.table else 1_000_000, bytes=1_000_000_000
    )
    limits.rows = limit or limits.rows
    limits.timeout = timeout or limits.timeout
    result = run_query(db, cypher, parameters, limits)

    if format is Format.json:
        print_json([dict(zip(result.columns, row, strict=True)) for row in result.rows])
    elif format is Format.csv:
        csv.writer(sys.stdout).writerows(
            [inert(_text(value)) for value in row] for row in (result.columns, *result.rows)
        )
    else:
        print_table(result.columns, ([_text(value) for value in row] for row in result.rows))
    if result.truncated:
        cure = "--limit" if len(result.rows) == limits.rows else "FLOCKGRAPH_QUERY_BYTES"
        note(f"The result is truncated after {len(result.rows):,} rows; raise {cure} for more.")


def _read_stdin() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Problem("The query on stdin is not UTF-8; save it in that encoding.") from error


def _text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
