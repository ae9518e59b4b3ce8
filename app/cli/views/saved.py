from typing import Annotated, Any

import typer

import app.cli.views.query  # noqa: F401 - it has the view of `saved run`
from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import print_json, print_result, print_table, text_or_stdin
from graph.query.guard import typed_parameters
from graph.query.saved import SavedQuery
from workers.operations.saved import delete_saved, get_saved, list_saved, put_saved

prints(delete_saved)(lambda query: print(f"Deleted {query.name}."))


@view(list_saved)
def _list(call: Call) -> None:
    queries = call.run()["queries"]
    if call.as_json:
        return print_json(queries)
    print_table(
        ("name", "title", "parameters"),
        ((q.name, q.title, ", ".join(p.name for p in q.parameters)) for q in queries),
    )


@prints(get_saved)
def _show(query: SavedQuery) -> None:
    print_table([query.title], [[query.description], [""], [query.cypher.strip()]])
    if query.parameters:
        print()
        print_table(
            ("parameter", "type", "default", "meaning"),
            ((p.name, p.type, p.default, p.description) for p in query.parameters),
        )


@view(put_saved)
def _save(
    call: Call,
    cypher: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    param: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[:TYPE]=DEFAULT", help="A parameter's type and default."),
    ] = None,
) -> None:
    cypher = text_or_stdin(cypher)
    call.values |= {"cypher": cypher, "parameters": [_declared(cypher, p) for p in param or ()]}
    query = call.run()
    print_result(query, f"Saved; `flockgraph saved run {query.name}` runs it.", call.as_json)


def _declared(cypher: str, item: str) -> dict[str, Any]:
    """A parameter from `NAME[:TYPE]=DEFAULT`. Without a type, the default's is guessed."""
    key, _, text = item.partition("=")
    name, _, kind = key.partition(":")
    default = text if kind else typed_parameters(cypher, {key: text})[name]
    return {"name": name, "type": kind or "any", "default": default if text else None}
