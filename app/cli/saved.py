from typing import Annotated, Any, Literal

import typer
lazy from pydantic import ValidationError

from app.cli import results
from app.cli.common import AsJson, Study, assignments, print_json, print_table
from app.cli.results import Format
from app.startup_time import skip_array_libraries
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.core.db import Database
lazy from graph.query import saved
lazy from graph.query.guard import typed_parameters

command = typer.Typer()
Name = Annotated[str, typer.Argument(help="The query's name.")]


@command.callback(invoke_without_command=True)
def listing(context: typer.Context, study: Study = None, as_json: AsJson = False) -> None:
    """List the saved queries; or show, run, save or delete one."""
    skip_array_libraries()
    if context.invoked_subcommand:
        return
    queries = saved.listed(_db())
    if as_json:
        print_json([query.model_dump() for query in queries])
        return
    print_table(
        ("name", "title", "parameters"),
        ((q.name, q.title, ", ".join(p.name for p in q.parameters)) for q in queries),
    )


@command.command()
def show(name: Name, study: Study = None, as_json: AsJson = False) -> None:
    """Show a query's description, parameters and Cypher."""
    query = saved.find(_db(), name)
    if as_json:
        print_json(query.model_dump())
        return
    print_table([query.title], [[query.description], [""], [query.cypher.strip()]])
    if query.parameters:
        print()
        print_table(
            ("parameter", "type", "default", "meaning"),
            ((p.name, p.type, p.default, p.description) for p in query.parameters),
        )


@command.command()
def run(
    name: Name,
    param: results.Params = None,
    format: results.AsFormat = Format.table,
    limit: results.MostRows = None,
    timeout: results.Timeout = None,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Run a saved query."""
    db = _db()
    query, parameters = results.saved_statement(db, name, assignments(param, "--param"))
    format = Format.json if as_json else format
    results.print_rows(db, query, parameters, format, limit, timeout)


@command.command()
def save(
    name: Name,
    cypher: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[:TYPE]=DEFAULT", help="A parameter's type and default."),
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT")] = "",
    description: Annotated[str, typer.Option(metavar="TEXT")] = "",
    view: Annotated[
        Literal["table", "network"], typer.Option(help="How the workbench shows the result.")
    ] = "table",
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the query of that name, for everyone.")
    ] = False,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Save a query of your own."""
    cypher = results.cypher_from(cypher)
    fields = {"cypher": cypher, "title": title, "description": description, "view": view}
    declared = [_declared(cypher, item) for item in param or ()]
    try:
        definition = saved.Definition.model_validate(fields | {"parameters": declared})
    except ValidationError as error:
        first = error.errors()[0]
        raise Problem(f"The {first['loc'][-1]} is not valid: {first['msg']}.") from error
    query = saved.save(_db(), name, definition, replace=replace)
    if as_json:
        print_json(query.model_dump())
    else:
        print(f"Saved; `flockgraph saved run {name}` runs it.")


@command.command()
def delete(name: Name, study: Study = None, as_json: AsJson = False) -> None:
    """Delete a query of your own."""
    query = saved.delete(_db(), name)
    if as_json:
        print_json(query.model_dump())
    else:
        print(f"Deleted {name}.")


def _declared(cypher: str, item: str) -> dict[str, Any]:
    """Without a type, the default is read as a value of `query --param` is."""
    key, _, text = item.partition("=")
    name, _, kind = key.partition(":")
    default = text if kind else typed_parameters(cypher, {key: text})[name]
    return {"name": name, "type": kind or "any", "default": default if text else None}


def _db() -> Database:
    return servers.connect()
