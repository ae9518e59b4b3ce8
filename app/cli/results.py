"""What `query` and `saved run` share: their options, running under the guard, and printing."""

import csv
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from app.cli.common import note, print_json, print_table
from graph.core.errors import Problem
from workers.export.csv_file import inert
lazy from graph.core.db import Database
lazy from graph.query import saved
lazy from graph.query.guard import Limits, run_query, typed_parameters
lazy from graph.query.guard.result_graph import caption
lazy from graph.query.guard.values import JsonNode, as_text


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="NAME=VALUE",
        help="A value for $NAME. Ids stay text; NAME:=JSON sets the type yourself.",
    ),
]
AsFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
MostRows = Annotated[
    int | None,
    typer.Option(
        "--limit", min=1, metavar="ROWS", help="The most rows: 1,000,000, or 10,000 in a table."
    ),
]
Timeout = Annotated[
    float | None, typer.Option(min=0.001, max=86_400, metavar="SECONDS", help="The most time: 30.")
]


def cypher_from(argument: str) -> str:
    if argument != "-":
        return argument
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Problem("The query on stdin is not UTF-8; save it in that encoding.") from error


def saved_statement(
    db: Database, name: str, typed: dict[str, str]
) -> tuple[saved.SavedQuery, dict[str, Any]]:
    """A saved query and its parameters. Says which nodes stand in for those left out."""
    query = saved.find(db, name)
    declared = {p.name for p in query.parameters if p.type != "any"}
    guessed = {key: text for key, text in typed.items() if key not in declared}
    given = typed_parameters(query.cypher, guessed) | {k: typed[k] for k in declared & typed.keys()}
    values = saved.bind(db, query, given)
    for parameter in query.parameters:
        if parameter.read(given.get(parameter.name)) is None and values[parameter.name]:
            note(
                f"Using the busiest {parameter.type}, {values[parameter.name]!r}; "
                f"--param {parameter.name}=… names another."
            )
    return query, values


def print_rows(
    db: Database,
    query: saved.SavedQuery | str,
    parameters: dict[str, Any],
    format: Format,
    limit: int | None,
    timeout: float | None,
) -> None:
    """Run a saved query or Cypher. A saved one's table shows a node by its name, not in full."""
    cypher, captions = (query, False) if isinstance(query, str) else (query.cypher, True)
    limits = Limits.with_defaults(
        rows=10_000 if format is Format.table else 1_000_000, bytes=1_000_000_000
    )
    limits.rows = limit or limits.rows
    limits.timeout = timeout or limits.timeout
    result = run_query(db, cypher, parameters, limits)

    def shown(value: Any) -> str:
        return caption(value) if captions and isinstance(value, JsonNode) else as_text(value)

    if format is Format.json:
        print_json([dict(zip(result.columns, row, strict=True)) for row in result.rows])
    elif format is Format.csv:
        csv.writer(sys.stdout).writerows(
            [inert(as_text(value)) for value in row] for row in (result.columns, *result.rows)
        )
    else:
        print_table(result.columns, ([*map(shown, row)] for row in result.rows))
    if result.truncated:
        cure = "--limit" if len(result.rows) == limits.rows else "FLOCKGRAPH_QUERY_BYTES"
        note(f"The result is truncated after {len(result.rows):,} rows; raise {cure} for more.")
    elif not isinstance(query, str) and (name := saved.cut_by(query, parameters, len(result.rows))):
        note(f"The query stops at {len(result.rows):,} rows; --param {name}=… allows more.")
